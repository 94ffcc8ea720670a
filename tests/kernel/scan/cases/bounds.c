/* A comment that names a rule marks a line that it must flag. No other line may be flagged. */
#define SLOTS 8

struct port {
	char name[IFNAMSIZ];
	u32 slots[SLOTS];
	u8 *data;
	u8 tail[1];
};

static const char *const names[] = { "a", "b" };

void loops(struct port *port)
{
	int i;

	for (i = 0; i <= SLOTS; i++)
		port->slots[i] = 0; /* buffer-overflow/index-past-end */
	for (i = 0; i < SLOTS; i++)
		port->slots[i] = 0;
	for (i = 1; i <= SLOTS; i++)
		port->slots[i - 1] = 0;
	for (i = 0; i < 8; i++)
		port->slots[i] = port->slots[i + 1]; /* buffer-overflow/index-past-end */
	for (i = 0; i <= ARRAY_SIZE(elsewhere); i++)
		use(elsewhere[i]); /* buffer-overflow/index-past-end */
}

const char *tested_loosely(unsigned int kind)
{
	if (kind > ARRAY_SIZE(names))
		return NULL;
	return names[kind]; /* buffer-overflow/index-past-end */
}

const char *tested_rightly(unsigned int kind)
{
	if (unlikely(kind >= ARRAY_SIZE(names)))
		return NULL;
	return names[kind];
}

void constants(struct port *port)
{
	port->name[IFNAMSIZ] = 0; /* buffer-overflow/index-past-end */
	port->name[IFNAMSIZ - 1] = 0;
	port->tail[4] = 0;
	use(&port->slots[SLOTS]);
}

ssize_t no_room_for_the_terminator(const char __user *from, size_t count)
{
	char text[32];

	if (count > sizeof(text))
		count = sizeof(text);
	if (copy_from_user(text, from, count))
		return -EFAULT;
	text[count] = 0; /* buffer-overflow/index-past-end */
	return count;
}

ssize_t room_for_the_terminator(const char __user *from, size_t count)
{
	char text[32];
	size_t size = min(count, sizeof(text) - 1);

	if (copy_from_user(text, from, size))
		return -EFAULT;
	text[size] = 0;
	return count;
}

ssize_t never_tested(const char __user *from, size_t count)
{
	char text[32];

	if (!count)
		return 0;
	return copy_from_user(text, from, count); /* buffer-overflow/unchecked-length */
}

void tested_from_below(struct port *port, struct header *header)
{
	unsigned int size = be16_to_cpu(header->size);

	if (size < 4)
		return;
	memcpy(port->name, header->name, size); /* buffer-overflow/unchecked-length */
	memcpy(port->data, header->name, size);
}

void tested_by_a_helper(struct port *port, struct header *header)
{
	unsigned int size = be16_to_cpu(header->size);

	if (!size_is_valid(size))
		return;
	memcpy(port->name, header->name, size);
}

void wrong_sizes(struct port *port, void __user *to)
{
	u8 small[16], large[64];

	memcpy(small, large, sizeof(large)); /* buffer-overflow/length-past-end */
	memcpy(small, large, sizeof(small));
	memset(port->slots, 0, 32);
	memset(port->slots, 0, 36); /* buffer-overflow/length-past-end */
	copy_to_user(to, small, 20); /* buffer-overflow/length-past-end */
}

char *duplicates(const char *text)
{
	size_t size = strlen(text);
	char *tight = kmalloc(size, GFP_KERNEL);
	char *ample = kmalloc(size + 1, GFP_KERNEL);

	strcpy(tight, text); /* buffer-overflow/length-past-end */
	tight[size] = 0; /* buffer-overflow/index-past-end */
	strcpy(ample, text);
	ample[size] = 0;
	return ample;
}

void named(struct port *port, const char *name)
{
	strcpy(port->name, name); /* buffer-overflow/unbounded-string */
	sprintf(port->name, "%d-%s", 1, name); /* buffer-overflow/unbounded-string */
	strcpy(port->name, "fixed");
	strscpy(port->name, name, sizeof(port->name));
}

void named_if_short(struct port *port, const char *name)
{
	if (strlen(name) >= IFNAMSIZ)
		return;
	strcpy(port->name, name);
}

long chosen_by_the_user(struct port *port, void __user *from)
{
	struct request request;

	if (copy_from_user(&request, from, sizeof(request)))
		return -EFAULT;
	port->slots[request.slot] = 1; /* buffer-overflow/unchecked-index */
	port->slots[request.slot % SLOTS] = 1;
	if (request.other >= SLOTS)
		return -EINVAL;
	return port->slots[request.other];
}

u32 chosen_by_the_kernel(struct port *port, int slot)
{
	return port->slots[slot];
}
