"""What only the end-to-end tests need. Servers and clients come from `rig`, a link to tools/rig."""
