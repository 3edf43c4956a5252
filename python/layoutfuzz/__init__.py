"""The part of layoutfuzz that runs inside the interpreter of the framework under test."""
