/* SPDX-License-Identifier: MIT */
/*
 * Starts an uncompressed vmlinux that QEMU has put in memory. QEMU enters here by the PVH
 * protocol, and this enters the kernel by its 64-bit boot protocol (Documentation/arch/x86/boot).
 *
 * The kernel's own PVH entry will not do: it calls memcmp() before KASAN has a shadow, so that
 * a KASAN kernel resets the machine before it prints a word.
 */

/* QEMU stores the kernel's entry point here; x86_64.toml has the same address. */
#define KERNEL_ENTRY		0x3f000

/* struct hvm_start_info, and what it points to */
#define INFO_MODULES		16
#define INFO_COMMAND_LINE	24
#define INFO_MEMORY_MAP		40
#define INFO_MEMORY_COUNT	48
#define MODULE_SIZE		8
#define MEMORY_ENTRY_PADDING	4

/* struct boot_params */
#define E820_COUNT		0x1e8
#define PROTOCOL_VERSION	0x206
#define LOADER_TYPE		0x210
#define RAMDISK_IMAGE		0x218
#define RAMDISK_SIZE		0x21c
#define COMMAND_LINE		0x228
#define E820_TABLE		0x2d0
#define E820_ENTRY_SIZE		20

/* The PCI board's ISA bridge, at 00:01.0, has a byte for each of the four interrupt links. */
#define PCI_ADDRESS_PORT	0xcf8
#define PCI_DATA_PORT		0xcfc
#define LINK_ROUTES		0x80000860
#define IRQS_10_11_11_10	0x0a0b0b0a

#define PHYS32_ENTRY_NOTE	18
#define PRESENT_WRITABLE	0x3
#define HUGE_PAGE		0x80
#define CR0_PAGING		0x80000000
#define CR4_PAE			0x20
#define MSR_EFER		0xc0000080
#define EFER_LONG_MODE		0x100
#define CODE_SEGMENT		0x10
#define DATA_SEGMENT		0x18

	.section .note.Xen, "a", @note
	.balign 4
	.long 4, 8, PHYS32_ENTRY_NOTE
	.asciz "Xen"
	.quad _start

	.text
	.code32
	.globl _start
_start:	/* %ebx points to the start info */
	cld
	movw $0x020c, boot_params + PROTOCOL_VERSION
	movb $0xff, boot_params + LOADER_TYPE
	mov INFO_COMMAND_LINE(%ebx), %eax
	mov %eax, boot_params + COMMAND_LINE

	mov INFO_MODULES(%ebx), %esi
	mov (%esi), %eax
	mov %eax, boot_params + RAMDISK_IMAGE
	mov MODULE_SIZE(%esi), %eax
	mov %eax, boot_params + RAMDISK_SIZE

	mov INFO_MEMORY_COUNT(%ebx), %edx
	mov %dl, boot_params + E820_COUNT
	mov INFO_MEMORY_MAP(%ebx), %esi
	mov $boot_params + E820_TABLE, %edi
1:	mov $E820_ENTRY_SIZE, %ecx
	rep movsb
	add $MEMORY_ENTRY_PADDING, %esi
	dec %edx
	jnz 1b

	/*
	 * qboot tells each device the IRQ of the link after its own, so half of them would interrupt
	 * where no driver listens. This makes its word true. The small board has nothing at these ports.
	 */
	mov $PCI_ADDRESS_PORT, %dx
	mov $LINK_ROUTES, %eax
	out %eax, %dx
	mov $PCI_DATA_PORT, %dx
	mov $IRQS_10_11_11_10, %eax
	out %eax, %dx

	mov $CR4_PAE, %eax
	mov %eax, %cr4
	mov $top_table, %eax
	mov %eax, %cr3
	mov $MSR_EFER, %ecx
	rdmsr
	or $EFER_LONG_MODE, %eax
	wrmsr
	mov %cr0, %eax
	or $CR0_PAGING, %eax
	mov %eax, %cr0
	lgdt descriptor_table
	ljmp $CODE_SEGMENT, $long_mode

	.code64
long_mode:
	mov $DATA_SEGMENT, %eax
	mov %eax, %ds
	mov %eax, %es
	mov %eax, %ss
	mov $boot_params, %esi
	jmp *KERNEL_ENTRY

	.balign 8
descriptor_table:	/* The first entry is never used, so it holds the table's size and address. */
	.word 4 * 8 - 1
	.long descriptor_table
	.word 0
	.quad 0
	.quad 0x00af9b000000ffff	/* CODE_SEGMENT */
	.quad 0x00cf93000000ffff	/* DATA_SEGMENT */

	/* The first gigabyte is mapped to itself. */
	.balign 4096
top_table:
	.quad upper_table + PRESENT_WRITABLE
	.balign 4096, 0
upper_table:
	.quad middle_table + PRESENT_WRITABLE
	.balign 4096, 0
middle_table:
	page = 0
	.rept 512
	.quad page << 21 | HUGE_PAGE | PRESENT_WRITABLE
	page = page + 1
	.endr
boot_params:
	.skip 4096
