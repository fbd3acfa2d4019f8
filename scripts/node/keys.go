package node

import (
	"crypto"
	"crypto/ecdh"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha3"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"math/big"
	"slices"
)

// In JavaScript a key is its DER bytes: PKCS #8 if it is private, else SubjectPublicKeyInfo.

var (
	errKey       = errors.New("the key cannot be read: it must be RSA, EC (P-224, P-256, P-384 or P-521), Ed25519 or X25519, as PEM, DER or JWK")
	errKeyUse    = errors.New("this operation is not supported for this type of key")
	errEncrypted = errors.New("a key with a passphrase is not available in this sandbox: decrypt it first, with openssl pkey")
)

// expand stretches a seed that the script has drawn. A repeated run draws the same one, and so makes the same bytes.
func expand(seed []byte) io.Reader {
	stream := sha3.NewSHAKE256()
	_, _ = stream.Write(seed) // it cannot fail
	return stream
}

// parseKey takes DER in any of the usual forms, a certificate too. private is nil for a public key.
func parseKey(der []byte) (private, public any, err error) {
	if key, err := x509.ParsePKCS8PrivateKey(der); err == nil {
		return key, key.(interface{ Public() crypto.PublicKey }).Public(), nil
	}
	if key, err := x509.ParsePKIXPublicKey(der); err == nil {
		return nil, key, nil
	}
	if key, err := x509.ParsePKCS1PrivateKey(der); err == nil {
		return key, key.Public(), nil
	}
	if key, err := x509.ParseECPrivateKey(der); err == nil {
		return key, key.Public(), nil
	}
	if key, err := x509.ParsePKCS1PublicKey(der); err == nil {
		return nil, key, nil
	}
	if certificate, err := x509.ParseCertificate(der); err == nil {
		return nil, certificate.PublicKey, nil
	}
	return nil, nil, errKey
}

// convertKey writes a key, given as PEM or DER, in one of the forms pkcs8, spki, sec1, pkcs1 and pkcs1-public.
func convertKey(data []byte, form string) ([]byte, error) {
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "ENCRYPTED PRIVATE KEY" || block.Headers["DEK-Info"] != "" {
			return nil, errEncrypted
		}
		if data = block.Bytes; block.Type != "EC PARAMETERS" {
			break
		}
	}
	private, public, err := parseKey(data)
	if err != nil {
		return nil, err
	}
	if form == "spki" {
		return x509.MarshalPKIXPublicKey(public)
	}
	if key, ok := public.(*rsa.PublicKey); ok && form == "pkcs1-public" {
		return x509.MarshalPKCS1PublicKey(key), nil
	}
	if key, ok := private.(*rsa.PrivateKey); ok && form == "pkcs1" {
		return x509.MarshalPKCS1PrivateKey(key), nil
	}
	if key, ok := private.(*ecdsa.PrivateKey); ok && form == "sec1" {
		return x509.MarshalECPrivateKey(key)
	}
	switch {
	case form != "pkcs8":
		return nil, errKeyUse
	case private == nil:
		return nil, errors.New("this is a public key, and a private one is needed")
	}
	return x509.MarshalPKCS8PrivateKey(private)
}

func findCurve(name string) elliptic.Curve {
	for _, curve := range []elliptic.Curve{elliptic.P224(), elliptic.P256(), elliptic.P384(), elliptic.P521()} {
		if curve.Params().Name == name {
			return curve
		}
	}
	return nil
}

// generateKey takes RSA or the name of a curve, as a JWK has it. Only an RSA key does not follow from the seed.
func generateKey(kind string, bits int, seed []byte) ([]byte, error) {
	if kind == "RSA" {
		key, err := rsa.GenerateKey(rand.Reader, bits)
		if err != nil {
			return nil, err
		}
		return x509.MarshalPKCS8PrivateKey(key)
	}
	secret, source := make([]byte, ed25519.SeedSize), expand(seed)
	curve := findCurve(kind)
	if curve != nil {
		secret = make([]byte, (curve.Params().BitSize+7)/8)
	}
	for {
		_, _ = source.Read(secret) // it never ends
		key, err := curveKey(kind, secret)
		if err == nil {
			return x509.MarshalPKCS8PrivateKey(key)
		} else if curve == nil { // else the number was above the curve's order
			return nil, err
		}
	}
}

func curveKey(name string, secret []byte) (any, error) {
	switch curve := findCurve(name); {
	case curve != nil:
		return ecdsa.ParseRawPrivateKey(curve, secret)
	case name == "X25519":
		return ecdh.X25519().NewPrivateKey(secret)
	case name == "Ed25519" && len(secret) == ed25519.SeedSize:
		return ed25519.NewKeyFromSeed(secret), nil
	}
	return nil, errKey
}

// jwk is a JSON Web Key.
type jwk struct {
	Kty string    `json:"kty"`
	N   base64URL `json:"n,omitempty"`
	E   base64URL `json:"e,omitempty"`
	X   base64URL `json:"x,omitempty"`
	Y   base64URL `json:"y,omitempty"`
	Crv string    `json:"crv,omitempty"`
	D   base64URL `json:"d,omitempty"`
	P   base64URL `json:"p,omitempty"`
	Q   base64URL `json:"q,omitempty"`
	DP  base64URL `json:"dp,omitempty"`
	DQ  base64URL `json:"dq,omitempty"`
	QI  base64URL `json:"qi,omitempty"`
}

type base64URL []byte

func (b base64URL) MarshalText() ([]byte, error) {
	return base64.RawURLEncoding.AppendEncode(nil, b), nil
}

func (b *base64URL) UnmarshalText(text []byte) error {
	*b = fromBase64(string(text))
	return nil
}

func (b base64URL) number() *big.Int { return new(big.Int).SetBytes(b) }

func keyToJWK(der []byte) (string, error) {
	private, public, err := parseKey(der)
	if err != nil {
		return "", err
	}
	var k jwk
	switch key := public.(type) {
	case *rsa.PublicKey:
		k = jwk{Kty: "RSA", N: key.N.Bytes(), E: big.NewInt(int64(key.E)).Bytes()}
	case *ecdsa.PublicKey:
		point, _ := key.Bytes() // parsing has checked it
		k = jwk{Kty: "EC", Crv: key.Params().Name, X: point[1 : 1+len(point)/2], Y: point[1+len(point)/2:]}
	case ed25519.PublicKey:
		k = jwk{Kty: "OKP", Crv: "Ed25519", X: base64URL(key)}
	case *ecdh.PublicKey:
		k = jwk{Kty: "OKP", Crv: "X25519", X: key.Bytes()}
	default:
		return "", errKey
	}
	switch key := private.(type) {
	case *rsa.PrivateKey:
		k.D, k.P, k.Q = key.D.Bytes(), key.Primes[0].Bytes(), key.Primes[1].Bytes()
		k.DP, k.DQ, k.QI = key.Precomputed.Dp.Bytes(), key.Precomputed.Dq.Bytes(), key.Precomputed.Qinv.Bytes()
	case *ecdsa.PrivateKey:
		k.D, _ = key.Bytes()
	case ed25519.PrivateKey:
		k.D = key.Seed()
	case *ecdh.PrivateKey:
		k.D = key.Bytes()
	}
	text, err := json.Marshal(k)
	return string(text), err
}

func keyFromJWK(text string) ([]byte, error) {
	var k jwk
	err := json.Unmarshal([]byte(text), &k)
	var key any
	if err == nil {
		key, err = k.key()
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("invalid JWK: %w", err)
	case k.D != nil:
		return x509.MarshalPKCS8PrivateKey(key)
	}
	return x509.MarshalPKIXPublicKey(key)
}

func (k jwk) key() (any, error) {
	switch curve := findCurve(k.Crv); {
	case k.Kty == "RSA" && len(k.N) > 0 && len(k.E) > 0:
		public := rsa.PublicKey{N: k.N.number(), E: int(k.E.number().Int64())}
		if k.D == nil {
			return &public, nil
		}
		key := &rsa.PrivateKey{PublicKey: public, D: k.D.number(), Primes: []*big.Int{k.P.number(), k.Q.number()}}
		return key, key.Validate()
	case k.D != nil:
		return curveKey(k.Crv, k.D)
	case curve != nil:
		const uncompressed = 4
		return ecdsa.ParseUncompressedPublicKey(curve, slices.Concat([]byte{uncompressed}, k.X, k.Y))
	case k.Crv == "X25519":
		return ecdh.X25519().NewPublicKey(k.X)
	case k.Crv == "Ed25519" && len(k.X) == ed25519.PublicKeySize:
		return ed25519.PublicKey(k.X), nil
	}
	return nil, errKey
}
