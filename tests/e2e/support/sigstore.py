"""A private Sigstore with no servers: it writes what Fulcio, a CT log and Rekor would."""

import base64
import hashlib
import json
import struct
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from .client import Json
from .registry import BUNDLE

Key = ec.EllipticCurvePrivateKey

ISSUER_EXTENSION = x509.ObjectIdentifier("1.3.6.1.4.1.57264.1.8")
SCT_EXTENSION = x509.ObjectIdentifier("1.3.6.1.4.1.11129.2.4.2")
AUTHORITY = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "fulcio.test")])
IN_TOTO = "application/vnd.in-toto+json"
UTF8_STRING, OCTET_STRING = 0x0C, 0x04


class Sigstore:
    """Its signatures are an hour old, so their certificates have expired, as real ones have."""

    def __init__(self) -> None:
        self._authority_key, self._ct_key, self._rekor_key = new_key(), new_key(), new_key()
        self._signed_at = datetime.now(UTC).replace(microsecond=0) - timedelta(hours=1)
        self._founded_at = self._signed_at - timedelta(days=1)
        self._authority = (
            _certificate(self._authority_key, AUTHORITY, self._founded_at, timedelta(days=30))
            .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
            .add_extension(_key_usage(authority=True), critical=True)
            .sign(self._authority_key, hashes.SHA256())
        )

    def write_trusted_root(self, path: Path) -> Path:
        validity = {"start": self._founded_at.strftime("%Y-%m-%dT%H:%M:%SZ")}

        def log(url: str, key: Key) -> Json:
            public = {"rawBytes": _base64(_public(key)), "keyDetails": "PKIX_ECDSA_P256_SHA_256"}
            return {
                "baseUrl": url,
                "hashAlgorithm": "SHA2_256",
                "publicKey": {**public, "validFor": validity},
                "logId": {"keyId": _base64(_key_id(key))},
            }

        authority = {
            "subject": {"organization": "tests", "commonName": "fulcio.test"},
            "uri": "https://fulcio.test",
            "certChain": {"certificates": [_raw(self._authority)]},
            "validFor": validity,
        }
        root = {
            "mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1",
            "certificateAuthorities": [authority],
            "ctlogs": [log("https://ct.test", self._ct_key)],
            "tlogs": [log("https://rekor.test", self._rekor_key)],
        }
        path.write_text(json.dumps(root))
        return path

    def sign_blob(self, content: bytes, identity: str, issuer: str) -> bytes:
        """The bundle that a keyless `cosign sign-blob` makes."""
        key = new_key()
        certificate = self._certify(key, identity, issuer)
        signature = _base64(_sign(key, content))
        record = {
            "data": {"hash": _hash_record(content)},
            "signature": {"content": signature, "publicKey": {"content": _pem(certificate)}},
        }
        digest = {"algorithm": "SHA2_256", "digest": _base64(_sha256(content))}
        signed = {"messageSignature": {"messageDigest": digest, "signature": signature}}
        return _bundle(certificate, self._log("hashedrekord", record), signed)

    def sign_manifest(self, digest: str, identity: str, issuer: str) -> bytes:
        """The bundle that a keyless `cosign sign` makes."""
        key = new_key()
        certificate = self._certify(key, identity, issuer)
        statement = _canonical(
            {
                "_type": "https://in-toto.io/Statement/v1",
                "subject": [{"digest": {"sha256": digest.removeprefix("sha256:")}}],
                "predicateType": "https://sigstore.dev/cosign/sign/v1",
                "predicate": {},
            }
        )
        preamble = f"DSSEv1 {len(IN_TOTO)} {IN_TOTO} {len(statement)} ".encode()
        signature = _base64(_sign(key, preamble + statement))
        envelope = {
            "payload": _base64(statement),
            "payloadType": IN_TOTO,
            "signatures": [{"sig": signature}],
        }
        record = {
            "envelopeHash": _hash_record(_canonical(envelope)),
            "payloadHash": _hash_record(statement),
            "signatures": [{"signature": signature, "verifier": _pem(certificate)}],
        }
        return _bundle(certificate, self._log("dsse", record), {"dsseEnvelope": envelope})

    def _certify(self, key: Key, identity: str, issuer: str) -> x509.Certificate:
        """`identity` is an email address or a URL."""
        name = x509.UniformResourceIdentifier if "://" in identity else x509.RFC822Name
        authority = x509.AuthorityKeyIdentifier.from_issuer_public_key(
            self._authority_key.public_key()
        )
        login = x509.UnrecognizedExtension(ISSUER_EXTENSION, _der(UTF8_STRING, issuer.encode()))
        start = self._signed_at - timedelta(minutes=1)
        draft = (
            _certificate(key, x509.Name([]), start, timedelta(minutes=10))
            .add_extension(_key_usage(authority=False), critical=True)
            .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CODE_SIGNING]), False)
            .add_extension(authority, critical=False)
            .add_extension(x509.SubjectAlternativeName([name(identity)]), critical=True)
            .add_extension(login, critical=False)
        )
        precertificate = draft.sign(self._authority_key, hashes.SHA256())
        stamps = _der(OCTET_STRING, _sized(_sized(self._stamp(precertificate))))
        stamped = draft.add_extension(x509.UnrecognizedExtension(SCT_EXTENSION, stamps), False)
        return stamped.sign(self._authority_key, hashes.SHA256())

    def _stamp(self, precertificate: x509.Certificate) -> bytes:
        """A signed certificate timestamp, as in section 3.2 of RFC 6962."""
        version, purpose, no_extensions = b"\0", b"\0", _sized(b"")
        precertificate_entry, ecdsa_with_sha256 = b"\0\1", b"\4\3"
        time = struct.pack(">Q", int(self._signed_at.timestamp()) * 1000)
        entry = _key_id(self._authority_key) + _sized(precertificate.tbs_certificate_bytes, 3)
        promise = version + purpose + time + precertificate_entry + entry + no_extensions
        signature = ecdsa_with_sha256 + _sized(_sign(self._ct_key, promise))
        return version + _key_id(self._ct_key) + time + no_extensions + signature

    def _log(self, kind: str, record: Json) -> Json:
        """The only entry of a Rekor log, whose root is thus the hash of that leaf."""
        body = _canonical({"apiVersion": "0.0.1", "kind": kind, "spec": record})
        log_id, time = _key_id(self._rekor_key), int(self._signed_at.timestamp())
        promise = _canonical(
            {"body": _base64(body), "integratedTime": time, "logID": log_id.hex(), "logIndex": 0}
        )
        root = _base64(_sha256(b"\0" + body))
        note = f"rekor.test - 1\n1\n{root}\n"
        note_signature = _base64(log_id[:4] + _sign(self._rekor_key, note.encode()))
        return {
            "logIndex": "0",
            "logId": {"keyId": _base64(log_id)},
            "kindVersion": {"kind": kind, "version": "0.0.1"},
            "integratedTime": str(time),
            "inclusionPromise": {"signedEntryTimestamp": _base64(_sign(self._rekor_key, promise))},
            "inclusionProof": {
                "logIndex": "0",
                "rootHash": root,
                "treeSize": "1",
                "hashes": [],
                "checkpoint": {"envelope": f"{note}\n\N{EM DASH} rekor.test {note_signature}\n"},
            },
            "canonicalizedBody": _base64(body),
        }


def new_key() -> Key:
    return ec.generate_private_key(ec.SECP256R1())


def _certificate(
    key: Key, subject: x509.Name, start: datetime, life: timedelta
) -> x509.CertificateBuilder:
    return (
        x509.CertificateBuilder()
        .issuer_name(AUTHORITY)
        .subject_name(subject)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(start)
        .not_valid_after(start + life)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _key_usage(authority: bool) -> x509.KeyUsage:
    return x509.KeyUsage(
        digital_signature=not authority,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        key_cert_sign=authority,
        crl_sign=authority,
        encipher_only=False,
        decipher_only=False,
    )


def _bundle(certificate: x509.Certificate, entry: Json, signed: Json) -> bytes:
    material = {"certificate": _raw(certificate), "tlogEntries": [entry]}
    return _canonical({"mediaType": BUNDLE, "verificationMaterial": material, **signed})


def _raw(certificate: x509.Certificate) -> Json:
    return {"rawBytes": _base64(certificate.public_bytes(Encoding.DER))}


def _pem(certificate: x509.Certificate) -> str:
    return _base64(certificate.public_bytes(Encoding.PEM))


def _hash_record(content: bytes) -> Json:
    return {"algorithm": "sha256", "value": _sha256(content).hex()}


def _sign(key: Key, message: bytes) -> bytes:
    return key.sign(message, ec.ECDSA(hashes.SHA256()))


def _public(key: Key) -> bytes:
    return key.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)


def _key_id(key: Key) -> bytes:
    return _sha256(_public(key))


def _sized(content: bytes, width: int = 2) -> bytes:
    """With its length in front, as TLS writes it."""
    return len(content).to_bytes(width) + content


def _der(tag: int, content: bytes) -> bytes:
    assert len(content) < 128, "longer content needs DER's long form of a length"
    return bytes([tag, len(content)]) + content


def _canonical(value: Json) -> bytes:
    return json.dumps(value, sort_keys=True, separators=(",", ":")).encode()


def _sha256(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
