"""What retseg costs in time and memory, and how near a device's files come to it."""
