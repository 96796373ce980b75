"""A weekly list of who is likely to buy, from a shop's raw event or order export."""
