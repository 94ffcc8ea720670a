# Goes at the end of scripts/Makefile.lib, and makes stack walks cheap. See driver/stacks.c.
_c_flags += $(if $(filter mm/kasan/common.o,$@),-Dstack_trace_save=testwright_save_stack)
# The unwinder is not checked, unless it is what changed.
testwright-unwinder = $(if $(filter %/unwind_orc.o %/stacktrace.o,$(TESTWRIGHT_MEASURED)),,n)
KASAN_SANITIZE_unwind_orc.o ?= $(testwright-unwinder)
KASAN_SANITIZE_stacktrace.o ?= $(testwright-unwinder)
