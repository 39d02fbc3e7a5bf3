"""S3, or any server that speaks it. No other module imports boto3, and this one only when it is used."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from replykit.errors import ReplykitError

SCHEME = "s3://"
_CONNECT_SECONDS = 3
_KEYS = "Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or the profile or role in use"
_CAUSES = {
    "NoSuchBucket": "there is no such bucket",
    "NoSuchKey": "there is no such file",
    "PreconditionFailed": "it was changed while it was being read. Run the command again",
    "AccessDenied": f"access was denied. {_KEYS}",
    "InvalidAccessKeyId": f"the credentials are wrong (unknown key). {_KEYS}",
    "SignatureDoesNotMatch": f"the credentials are wrong (wrong secret). {_KEYS}",
    "ExpiredToken": f"the credentials have expired. {_KEYS}",
}


def is_s3(name: object) -> bool:
    return str(name).startswith(SCHEME)


@dataclass(frozen=True)
class S3Path:
    """A file or a folder. It can be sent to another node, which uses credentials of its own."""

    bucket: str
    key: str = ""
    endpoint: str | None = None

    @classmethod
    def parse(cls, url: str, endpoint: str | None = None) -> S3Path:
        bucket, _, key = url.removeprefix(SCHEME).partition("/")
        if not is_s3(url) or not bucket:
            raise ReplykitError(f"{url}: not an S3 URL, such as s3://bucket/folder.")
        usual = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL") or None
        return cls(bucket, key.strip("/"), endpoint or usual)

    def __str__(self) -> str:
        return f"{SCHEME}{self.bucket}/{self.key}".rstrip("/")

    def __truediv__(self, name: str) -> S3Path:
        return replace(self, key=f"{self.key}/{name}".strip("/"))

    @property
    def name(self) -> str:
        return self.key.rpartition("/")[2]

    def files(self, deep: bool = True) -> dict[str, str]:
        """The ETag of each file in this folder, by its path from here."""
        found = self._list("list_objects_v2", "Contents", Prefix=self._inside, Delimiter="" if deep else "/")
        return {one["Key"].removeprefix(self._inside): one["ETag"] for one in found if not one["Key"].endswith("/")}

    def folders(self) -> list[str]:
        found = self._list("list_objects_v2", "CommonPrefixes", Prefix=self._inside, Delimiter="/")
        return [one["Prefix"].removeprefix(self._inside).rstrip("/") for one in found]

    def etag(self) -> str | None:
        """None if there is no such file. It asks for a list, as the answer to HEAD never says what is wrong."""
        with self._client() as client:
            first = client.list_objects_v2(Bucket=self.bucket, Prefix=self.key, MaxKeys=1).get("Contents", [])
        return next((one["ETag"] for one in first if one["Key"] == self.key), None)

    def read(self) -> bytes:
        with self._client() as client:
            return client.get_object(Bucket=self.bucket, Key=self.key)["Body"].read()

    def write(self, content: bytes) -> None:
        with self._client() as client:
            client.put_object(Bucket=self.bucket, Key=self.key, Body=content)

    def download(self, file: Path, etag: str | None = None) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        with self._client() as client, file.open("wb") as target:
            found = client.get_object(Bucket=self.bucket, Key=self.key, **({"IfMatch": etag} if etag else {}))
            shutil.copyfileobj(found["Body"], target)

    def upload(self, file: Path) -> None:
        with self._client() as client, file.open("rb") as source:
            client.upload_fileobj(source, self.bucket, self.key)

    def remove(self) -> None:
        """Delete this folder."""
        self._delete([{"Key": (self / name).key} for name in self.files()])

    def purge(self) -> None:
        """Delete this folder for good: with the earlier versions that a bucket may keep, and unfinished uploads."""
        self.remove()
        for kind in ("Versions", "DeleteMarkers"):
            found = self._list("list_object_versions", kind, Prefix=self._inside)
            self._delete([{"Key": one["Key"], "VersionId": one["VersionId"]} for one in found])
        for upload in self._list("list_multipart_uploads", "Uploads", Prefix=self._inside):
            with self._client() as client:
                client.abort_multipart_upload(Bucket=self.bucket, Key=upload["Key"], UploadId=upload["UploadId"])

    @property
    def _inside(self) -> str:
        return self.key and f"{self.key}/"

    def _list(self, operation: str, field: str, **arguments: str) -> list[dict[str, Any]]:
        given = {name: value for name, value in arguments.items() if value}
        with self._client() as client:
            try:
                pages = client.get_paginator(operation).paginate(Bucket=self.bucket, **given)
                return [one for page in pages for one in page.get(field, [])]
            except client.exceptions.ClientError as error:
                if error.response["Error"]["Code"] == "NotImplemented":  # a server that keeps no versions
                    return []
                raise

    def _delete(self, objects: list[dict[str, str]]) -> None:
        for start in range(0, len(objects), 1000):
            with self._client() as client:
                answer = client.delete_objects(Bucket=self.bucket, Delete={"Objects": objects[start : start + 1000]})
            for refused in answer.get("Errors", []):
                raise ReplykitError(f"{SCHEME}{self.bucket}/{refused['Key']}: cannot be deleted ({refused['Code']}).")

    @contextmanager
    def _client(self) -> Iterator[Any]:
        from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError

        try:
            yield _connect(self.endpoint, os.environ.get("AWS_ACCESS_KEY_ID"))
        except ClientError as error:
            code, message = (error.response["Error"].get(part, "") for part in ("Code", "Message"))
            cause = _CAUSES.get(code, f"{message.rstrip('.')} ({code})")
            raise ReplykitError(f"{self}: {cause}.") from None
        except NoCredentialsError:
            raise ReplykitError(f"{self}: no AWS credentials were found. {_KEYS}.") from None
        except BotoCoreError as error:
            raise ReplykitError(f"{self}: {' '.join(str(error).split()).rstrip('.')}.") from None


@cache
def _connect(endpoint: str | None, key_id: str | None) -> Any:
    """`key_id` is here so that a process whose credentials change gets a new client."""
    import boto3
    from botocore.config import Config

    try:
        config = Config(connect_timeout=_CONNECT_SECONDS, retries={"mode": "standard"})
        return boto3.Session().client("s3", endpoint_url=endpoint, config=config)
    except ValueError:
        raise ReplykitError("AWS_ENDPOINT_URL must look like https://s3.example.com:8333.") from None
