#!/usr/bin/env python3
"""`replykit train` as a Ray job: `ray job submit jobs/train.py [DATA] [options]`."""

from replykit_cli.main import job

if __name__ == "__main__":
    job("train")
