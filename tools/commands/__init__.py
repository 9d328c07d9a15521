"""The subcommands of `npuc`, one module each; `cli.COMMANDS` lists them."""
