"""Events into customer-weeks and labels."""
