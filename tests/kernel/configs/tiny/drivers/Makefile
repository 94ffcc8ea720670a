obj-$(CONFIG_WIDGET) += widget.o
obj-$(CONFIG_ELSEWHERE) += elsewhere.o
