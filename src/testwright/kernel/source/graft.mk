# Goes at the end of scripts/Kbuild.include. The Makefile of an out-of-tree module may know its own
# folder by any of these names.
ifneq ($(filter $(testwright-module) $(testwright-module)/%,$(obj)),)
override M := $(srctree)/$(testwright-module)
override PWD := $(M)
endif
