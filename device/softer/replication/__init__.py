"""What doors share, as records that merge in any order with no clock. Values in, values out."""
