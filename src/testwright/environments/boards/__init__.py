"""Lab boards, reached through labgrid: leases, power, deployment, and guests on them."""
