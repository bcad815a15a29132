"""The pure core: run state, events and decide(). No I/O and no clock."""
