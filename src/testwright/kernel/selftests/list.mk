# Read after a selftest folder's own Makefile, to learn what that builds and runs.
testwright-list:
	@echo tests: $(notdir $(TEST_GEN_PROGS) $(TEST_CUSTOM_PROGS) $(TEST_PROGS))
	@echo helpers: $(notdir $(TEST_GEN_FILES))
	@echo extended: $(notdir $(TEST_GEN_PROGS_EXTENDED))
