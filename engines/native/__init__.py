"""The native engine: tile ops become register-blocked vector code, through LLVM."""
