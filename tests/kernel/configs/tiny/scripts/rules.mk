export srctree = ..
mode-tinyconfig = allnoconfig
mode-defconfig = alldefconfig
mode = $(or $(mode-$(GOAL)),$(filter %config,$(GOAL)),syncconfig)

configure:
	../scripts/conf -s --$(mode) Kconfig

-include include/config/auto.conf
define read
obj-y :=
obj-m :=
include ../$1/Makefile
built-in += $$(addprefix $1/,$$(obj-y))
loadable += $$(addprefix $1/,$$(obj-m))
endef
built-in :=
loadable :=
$(foreach folder,kernel lib drivers,$(eval $(call read,$(folder))))

compile = gcc -Wp,-MMD,$@.d -Wall -Werror=implicit-function-declaration -I../include \
	-include include/generated/autoconf.h -c -o $@ $<

vpath %.c ..
%.o: %.c nothing
	mkdir -p $(@D)
	$(compile)
	../scripts/fixdep $@.d $@ '$(compile)' > $(@D)/.$(@F).cmd

vmlinux: $(built-in)
	ld -e start -o $@ $^
modules: $(loadable)
.PHONY: configure modules prepare nothing
