"""Campaigns that look for crashes and hangs, with a corpus that outlasts them."""
