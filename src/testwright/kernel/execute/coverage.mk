# Goes at the end of scripts/Makefile.lib. Where a Makefile turns coverage off, it has its
# reasons; but outside arch/, those for KCOV are only about noise.
testwright-refuses = $(filter n,$($(1)_$(basetarget).o) $($(1)))
testwright-traced = $(if $(and $(filter arch/%,$@),$(call testwright-refuses,KCOV_INSTRUMENT)),,y)
# -g1 tells which line a traced block belongs to.
testwright-flags = $(CFLAGS_GCOV) $(if $(testwright-traced),-g1 -fsanitize-coverage=trace-pc -fsanitize-coverage=trace-cmp)
_c_flags += $(if $(filter $(TESTWRIGHT_MEASURED),$@),$(if $(call testwright-refuses,GCOV_PROFILE),,$(testwright-flags)))
