obj-$(CONFIG_SUM) += sum.o
