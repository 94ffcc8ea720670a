"""The user's own syzkaller as the engine of a campaign."""
