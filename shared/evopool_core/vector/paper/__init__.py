"""The two methods of Zhang, Huang and Hu (2019)."""
