"""Between an environment's spaces and the knowledge base's named attributes and actions."""
