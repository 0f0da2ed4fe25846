"""Keep the doors of a site in step, through a broker that is trusted with nothing."""
