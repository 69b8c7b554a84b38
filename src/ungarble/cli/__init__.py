"""The `ungarble` command: a module for each subcommand, with arguments and printing only."""
