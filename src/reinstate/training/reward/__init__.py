"""Training the network by reward, to recall as much as it can."""
