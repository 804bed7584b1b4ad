"""What the primitives mean on the device. Importing a module here enters its lowerings in the registry."""
