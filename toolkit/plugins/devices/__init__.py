"""DynamicResources: devices that pods ask for by claim."""
