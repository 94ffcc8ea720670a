# Goes at the end of scripts/Makefile.lib. KCSAN samples, and with only the measured files to
# watch it can sample nearly every access. It still notices a write that comes from elsewhere.
$(eval testwright-every-flag = $(value _c_flags))
_c_flags = $(filter-out $(if $(filter $(TESTWRIGHT_MEASURED),$@),,-fsanitize=thread),$(testwright-every-flag))
