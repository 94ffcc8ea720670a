# A tree in the kernel's shape, which builds in a blink. The tests add the real conf and fixdep.
VERSION = 6
PATCHLEVEL = 12
SUBLEVEL = 0

$(MAKECMDGOALS): forward
	@:
forward:
	@$(MAKE) -C $(O) -f ../scripts/rules.mk configure GOAL=$(firstword $(MAKECMDGOALS))
	@$(MAKE) -C $(O) -f ../scripts/rules.mk nothing $(filter-out %config,$(MAKECMDGOALS))
.PHONY: forward $(MAKECMDGOALS)
