import pytest

from testwright.kernel.options import MakefileLines, build_condition, makefile_lines

TREE = {
    "Makefile": """
        libs-y := lib/
        include $(srctree)/arch/$(SRCARCH)/Makefile
        export ARCH_DIRS := $(libs-y) $(drivers-y)
        """,
    "Kbuild": "obj-y += drivers/ $(ARCH_DIRS)\nobj-$(CONFIG_NET) += net/",
    "arch/x86/Makefile": """
        export BITS
        ifdef CONFIG_X86_32
        BITS := 32
        else
        BITS := 64
        endif
        drivers-$(CONFIG_PCI) += arch/x86/pci/
        """,
    "arch/x86/pci/Makefile": "obj-y := mmconfig_$(BITS).o",
    "arch/arm/Makefile": "obj-y += setup.o",
    "lib/Makefile": """
        lib-y := first.o \\
        \tsecond.o # third.o
        hostprogs := generate
        generate-objs := host.o
        $(obj)/table.h: $(obj)/generate
        \tobj-y=recipe.o
        CFLAGS_crc.o += -O3
        obj-$(CONFIG_CRC) += crc.o
        ifeq ($(CONFIG_A),y)
          obj-y += a.o
        else ifneq ($(CONFIG_B),)
          obj-y += b.o
        else
          obj-y += neither.o
        endif
        """,
    "lib/crc.c": """
        #if IS_ENABLED(CONFIG_FAST) /* or not */
        #include "fast.c"
        #else
        # include "tables/slow.c"
        #endif
        """,
    "net/Makefile": """
        obj-$(CONFIG_BRIDGE) += bridge.o
        bridge-objs := br.o
        bridge-$(subst m,y,$(CONFIG_IPV6)) += br6.o
        bridge-${CONFIG_VLAN:m=y} += sub/vlan.o
        obj-$(CONFIG_TCP) += shared.o
        obj-$(CONFIG_UDP) += shared.o
        ifneq ($(filter y,$(CONFIG_HOST) $(CONFIG_DUAL)),)
        obj-y += host.o
        endif
        LOOP = $(LOOP) $(unclosed
        obj-y += $(LOOP) ./
        include $(src)/Makefile
        """,
    "drivers/Makefile": "obj-$(CONFIG_GPU) += gpu/main/",
    "drivers/gpu/main/Makefile": "obj-y += ignored.o",
    "drivers/gpu/main/Kbuild": """
        gpu-y = $(FILES)
        ifdef CONFIG_DISPLAY
        include $(addsuffix /Makefile,$(src)/../display)
        endif
        obj-y += gpu.o
        """,
    "drivers/gpu/display/Makefile": """
        PARTS = plane.o
        FILES += $(addprefix ../display/,$(PARTS)) $(foreach n,1 2,../display/v$(n).o)
        """,
}


@pytest.mark.parametrize(
    ("path", "condition"),
    [
        ("lib/second.c", "y"),
        ("lib/first.S", "y"),
        ("lib/third.c", None),
        ("lib/host.c", None),
        ("lib/recipe.c", None),
        ("lib/a.c", "A=y"),
        ("lib/b.c", "A!=y && B"),
        ("lib/neither.c", "A!=y && !B"),
        ("lib/fast.c", "CRC && FAST"),
        ("lib/tables/slow.c", "CRC && !FAST"),
        ("net/", "NET"),
        ("net/br.c", "NET && BRIDGE"),
        ("net/br6.c", "NET && BRIDGE && IPV6"),
        ("net/sub/vlan.c", "NET && BRIDGE && VLAN"),
        ("net/shared.c", "NET && (TCP || UDP)"),
        ("net/host.c", "NET && (HOST || DUAL)"),
        ("drivers/gpu/main/ignored.c", None),
        ("drivers/gpu/display/plane.c", "GPU && DISPLAY"),
        ("drivers/gpu/display/v2.c", "GPU && DISPLAY"),
        ("arch/x86/pci/mmconfig_64.c", "PCI && !X86_32"),
        ("arch/arm/setup.c", None),
        ("tools/perf/perf.c", None),
    ],
)
def test_build_condition(source_of, path, condition):
    assert build_condition(source_of(TREE), path, "x86") == condition


@pytest.mark.parametrize(
    ("path", "lines", "condition", "objects"),
    [
        ("lib/Makefile", [2], "y", ["lib/second.o"]),
        ("lib/Makefile", [7], "CRC", ["lib/crc.o"]),
        ("lib/Makefile", [10, 14], "A=y", ["lib/a.o", "lib/neither.o"]),
        ("net/Makefile", [2, 5], "NET && BRIDGE && TCP", ["net/br.o", "net/shared.o"]),
        ("arch/x86/Makefile", [7], "PCI", ["arch/x86/pci/"]),
        ("drivers/gpu/display/Makefile", [1], "GPU && DISPLAY", ["drivers/gpu/display/plane.o"]),
        ("arch/arm/Makefile", [1], None, []),
    ],
)
def test_makefile_lines(source_of, path, lines, condition, objects):
    assert makefile_lines(source_of(TREE), path, lines, "x86") == MakefileLines(condition, objects)


@pytest.mark.kernel
@pytest.mark.parametrize(
    ("path", "needed"),
    [
        ("lib/math/lcm.c", {"y"}),
        ("drivers/hwmon/lm75.c", {"HWMON", "SENSORS_LM75"}),
        ("virt/kvm/kvm_main.c", {"KVM"}),
        ("kernel/sched/cpufreq.c", {"CPU_FREQ"}),
        ("lib/vdso/gettimeofday.c", {"y"}),
        ("arch/x86/pci/i386.c", {"PCI"}),
        ("drivers/gpu/drm/nouveau/nvkm/core/mm.c", {"DRM_NOUVEAU"}),
        ("drivers/gpu/drm/amd/display/dc/core/dc.c", {"DRM_AMDGPU", "DRM_AMD_DC"}),
    ],
)
def test_real_makefiles(linux_source, path, needed):
    assert needed <= set(build_condition(linux_source, path, "x86").split(" && "))
