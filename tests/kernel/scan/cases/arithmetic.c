/* A comment that names a rule marks a line that it must flag. No other line may be flagged. */
void *product(u32 count)
{
	return kmalloc(count * sizeof(struct item), GFP_KERNEL); /* integer-overflow/allocation-product */
}

void *product_in_a_variable(size_t count)
{
	size_t size = sizeof(struct head) + count * sizeof(struct item);

	return vzalloc(size); /* integer-overflow/allocation-product */
}

void safe_products(size_t count, u8 few, size_t bounded)
{
	if (bounded > 100)
		return;
	keep(kmalloc_array(count, sizeof(struct item), GFP_KERNEL));
	keep(kmalloc(array_size(count, 8), GFP_KERNEL));
	keep(kmalloc(few * sizeof(struct item), GFP_KERNEL));
	keep(kmalloc(bounded * sizeof(struct item), GFP_KERNEL));
	keep(kmalloc(SLOTS * sizeof(struct item), GFP_KERNEL));
	keep(kmalloc(sizeof(*item), GFP_KERNEL));
	keep(kmalloc(sizeof *item, GFP_KERNEL));
}

void *sum(u32 __user *from)
{
	u32 size;

	if (get_user(size, from))
		return NULL;
	return kzalloc(size + 16, GFP_KERNEL); /* integer-overflow/allocation-sum */
}

void *bounded_sum(u32 __user *from)
{
	u32 size;

	if (get_user(size, from) || size > PAGE_SIZE)
		return NULL;
	return kzalloc(size + 16, GFP_KERNEL);
}

void payload(void *to, struct header *header)
{
	u32 size = le32_to_cpu(header->size);

	memcpy(to, header + 1, size - sizeof(*header)); /* integer-overflow/length-underflow */
}

void payload_of_a_whole_packet(void *to, struct header *header)
{
	u32 size = le32_to_cpu(header->size);

	if (size < sizeof(*header))
		return;
	memcpy(to, header + 1, size - sizeof(*header));
}

SYSCALL_DEFINE2(signed_length, char __user *, from, int, size)
{
	char name[NAME_MAX];

	if (size > NAME_MAX)
		return -EINVAL;
	return copy_from_user(name, from, size); /* integer-overflow/negative-length */
}

COMPAT_SYSCALL_DEFINE2(both_ends, char __user *, from, int, size)
{
	char name[NAME_MAX];

	if (size < 0 || size > NAME_MAX)
		return -EINVAL;
	return copy_from_user(name, from, size);
}

long window(char *memory, char __user *to, u32 offset, u32 size)
{
	if (offset + size > MEMORY_SIZE) /* integer-overflow/wrapping-test */
		return -EINVAL;
	return copy_to_user(to, memory + offset, size);
}

long window_that_cannot_wrap(char *memory, char __user *to, u32 offset, u32 size)
{
	if (size > MEMORY_SIZE || offset > MEMORY_SIZE - size)
		return -EINVAL;
	return copy_to_user(to, memory + offset, size);
}

u64 widened(u32 block, u32 size)
{
	u64 start, end;

	start = block << PAGE_SHIFT; /* integer-overflow/late-widening */
	end = block * size; /* integer-overflow/late-widening */
	start += (u64)block << PAGE_SHIFT;
	end = (u64)block * size;
	return end - start;
}
