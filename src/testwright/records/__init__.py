"""Plain records that every layer may pass around."""
