"""The `replykit` command."""
