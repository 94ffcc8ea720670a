/* As the other cases, but what is scanned is the change that the other comments describe. */
int length(struct port *port, void *from, size_t size)
{
	if (size > port->room) /* removed */
		return -EINVAL; /* removed */
	memcpy(port->data, from, size); /* buffer-overflow/bound-removed */
	return 0;
}

int index(struct port *port, struct request *request)
{
	if (request->slot >= port->slots) /* removed */
		return -EINVAL; /* removed */
	return port->table[request->slot]; /* buffer-overflow/bound-removed */
}

void only_the_source_is_still_tested(struct port *port, struct sk_buff *skb)
{
	struct element *element = find(skb);

	if (element->size > NAME_SIZE) /* removed */
		return; /* removed */
	if (element->size > skb->len)
		return;
	memcpy(port->name, element + 1, element->size); /* buffer-overflow/bound-removed */
}

int one_test_for_another(struct port *port, unsigned int slot)
{
	if (slot >= MOST_SLOTS) /* removed */
		return -EINVAL; /* removed */
	if (slot >= port->slots) /* added */
		return -EINVAL; /* added */
	return port->table[slot];
}

int the_looser_of_two_tests(struct port *port, unsigned int slot)
{
	if (slot >= 2 * MOST_SLOTS) /* removed */
		return -EINVAL; /* removed */
	if (slot >= MOST_SLOTS)
		return -EINVAL;
	return port->table[slot];
}

int never_had_one(struct port *port, unsigned int slot)
{
	trace(slot); /* removed */
	return port->table[slot];
}

void *open_coded(struct port *port)
{
	int count = count_items(port);

	return kcalloc(count, sizeof(struct item), GFP_KERNEL); /* removed */
	return kzalloc(count * sizeof(struct item), GFP_KERNEL); /* added */ /* integer-overflow/check-removed */
}

void *always_open_coded(struct port *port)
{
	int count = count_items(port);

	trace(count); /* removed */
	return kzalloc(count * sizeof(struct item), GFP_KERNEL);
}
