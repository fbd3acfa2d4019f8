package node

import (
	"cmp"
	"crypto"
	"crypto/ecdh"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"encoding/asn1"
	"errors"
	"math/big"
	"strings"
)

// hashID takes one of hashNames.
func hashID(name string) crypto.Hash {
	plain := strings.NewReplacer("-", "", "/", "")
	for id := crypto.MD5; id <= crypto.SHA512_256; id++ {
		if strings.EqualFold(plain.Replace(id.String()), plain.Replace(name)) {
			return id
		}
	}
	return 0
}

// A scheme is "pss" for RSA with PSS padding, "ieee-p1363" for ECDSA's two numbers side by side, or else "".
// saltLength is as in rsa.PSSOptions.

type ecdsaSignature struct{ R, S *big.Int }

// sign makes ECDSA signatures by RFC 6979, which needs no randomness.
func sign(der []byte, hash, scheme string, saltLength int, data, seed []byte) ([]byte, error) {
	private, _, err := parseKey(der)
	if err != nil {
		return nil, err
	}
	switch key := private.(type) {
	case ed25519.PrivateKey:
		return ed25519.Sign(key, data), nil
	case *rsa.PrivateKey:
		if scheme == "pss" {
			return rsa.SignPSS(expand(seed), key, hashID(hash), digest(hash, data), &rsa.PSSOptions{SaltLength: saltLength})
		}
		return rsa.SignPKCS1v15(nil, key, hashID(hash), digest(hash, data))
	case *ecdsa.PrivateKey:
		signature, err := key.Sign(nil, digest(hash, data), hashID(hash))
		if err != nil || scheme != "ieee-p1363" {
			return signature, err
		}
		var numbers ecdsaSignature
		if _, err := asn1.Unmarshal(signature, &numbers); err != nil {
			return nil, err
		}
		size := (key.Params().BitSize + 7) / 8
		return append(numbers.R.FillBytes(make([]byte, size)), numbers.S.FillBytes(make([]byte, size))...), nil
	}
	return nil, errKeyUse
}

func verify(der []byte, hash, scheme string, saltLength int, data, signature []byte) (bool, error) {
	_, public, err := parseKey(der)
	if err != nil {
		return false, err
	}
	switch key := public.(type) {
	case ed25519.PublicKey:
		return ed25519.Verify(key, data, signature), nil
	case *rsa.PublicKey:
		if scheme == "pss" {
			err = rsa.VerifyPSS(key, hashID(hash), digest(hash, data), signature, &rsa.PSSOptions{SaltLength: saltLength})
		} else {
			err = rsa.VerifyPKCS1v15(key, hashID(hash), digest(hash, data), signature)
		}
		if errors.Is(err, rsa.ErrVerification) {
			return false, nil
		}
		return err == nil, err // such as a key that is too short for Go
	case *ecdsa.PublicKey:
		if scheme != "ieee-p1363" {
			return ecdsa.VerifyASN1(key, digest(hash, data), signature), nil
		}
		size := (key.Params().BitSize + 7) / 8
		return len(signature) == 2*size && ecdsa.Verify(key, digest(hash, data), base64URL(signature[:size]).number(), base64URL(signature[size:]).number()), nil
	}
	return false, errKeyUse
}

// rsaEncrypt pads by OAEP with that hash, or without one by PKCS #1 v1.5.
func rsaEncrypt(der []byte, hash string, label, data, seed []byte) ([]byte, error) {
	_, public, err := parseKey(der)
	key, ok := public.(*rsa.PublicKey)
	switch {
	case !ok:
		return nil, cmp.Or(err, errKeyUse)
	case hash == "":
		return rsa.EncryptPKCS1v15(expand(seed), key, data) //nolint:staticcheck // some services take nothing else
	}
	return rsa.EncryptOAEP(hashes()[hash](), expand(seed), key, data, label)
}

// rsaDecrypt takes only OAEP, as Node 20 does.
func rsaDecrypt(der []byte, hash string, label, data []byte) ([]byte, error) {
	private, _, err := parseKey(der)
	key, ok := private.(*rsa.PrivateKey)
	if !ok {
		return nil, cmp.Or(err, errKeyUse)
	}
	return rsa.DecryptOAEP(hashes()[hash](), nil, key, data, label)
}

// sharedSecret is Diffie-Hellman on a curve.
func sharedSecret(own, other []byte) ([]byte, error) {
	private, _, ownErr := parseKey(own)
	_, public, otherErr := parseKey(other)
	if key, ok := private.(*ecdsa.PrivateKey); ok {
		private, ownErr = key.ECDH()
	}
	if key, ok := public.(*ecdsa.PublicKey); ok {
		public, otherErr = key.ECDH()
	}
	ownKey, _ := private.(*ecdh.PrivateKey)
	otherKey, _ := public.(*ecdh.PublicKey)
	if ownKey == nil || otherKey == nil {
		return nil, cmp.Or(ownErr, otherErr, errKeyUse)
	}
	return ownKey.ECDH(otherKey)
}
