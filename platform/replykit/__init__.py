"""replykit suggests replies for the next turn of a chat."""
