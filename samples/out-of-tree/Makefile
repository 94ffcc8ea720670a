ifneq ($(KERNELRELEASE),)
obj-m := fan.o
ccflags-y := -I$(PWD)/include
else
KDIR ?= /lib/modules/$(shell uname -r)/build

all:
	$(MAKE) -C $(KDIR) M=$(PWD) modules
endif
