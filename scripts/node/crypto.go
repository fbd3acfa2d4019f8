package node

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/md5"
	"crypto/pbkdf2"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha3"
	"crypto/sha512"
	"errors"
	"hash"
	"maps"
	"slices"
	"strings"
	"sync"
)

var hashes = sync.OnceValue(func() map[string]func() hash.Hash {
	return map[string]func() hash.Hash{
		"md5": md5.New, "sha1": sha1.New, "sha224": sha256.New224, "sha256": sha256.New,
		"sha384": sha512.New384, "sha512": sha512.New, "sha512-224": sha512.New512_224, "sha512-256": sha512.New512_256,
		"sha3-224": func() hash.Hash { return sha3.New224() }, "sha3-256": func() hash.Hash { return sha3.New256() },
		"sha3-384": func() hash.Hash { return sha3.New384() }, "sha3-512": func() hash.Hash { return sha3.New512() },
	}
})

func hashNames() string { return strings.Join(slices.Sorted(maps.Keys(hashes())), " ") }

// The functions below take a name that the Node layer has found among hashNames.

func digest(name string, data []byte) []byte {
	h := hashes()[name]()
	h.Write(data)
	return h.Sum(nil)
}

func keyedDigest(name string, key, data []byte) []byte {
	h := hmac.New(hashes()[name], key)
	h.Write(data)
	return h.Sum(nil)
}

func derivePBKDF2(name string, password, salt []byte, iterations, size int) ([]byte, error) {
	return pbkdf2.Key(hashes()[name], string(password), salt, iterations, size)
}

func deriveHKDF(name string, secret, salt, info []byte, size int) ([]byte, error) {
	return hkdf.Key(hashes()[name], secret, salt, string(info), size)
}

// aesBlocks runs AES in ECB or CBC mode over whole blocks.
func aesBlocks(mode string, encrypt bool, key, iv, data []byte) ([]byte, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	out := make([]byte, len(data))
	switch {
	case mode == "cbc" && encrypt:
		cipher.NewCBCEncrypter(block, iv).CryptBlocks(out, data)
	case mode == "cbc":
		cipher.NewCBCDecrypter(block, iv).CryptBlocks(out, data)
	default:
		crypt := block.Decrypt
		if encrypt {
			crypt = block.Encrypt
		}
		for at := 0; at < len(data); at += aes.BlockSize {
			crypt(out[at:], data[at:])
		}
	}
	return out, nil
}

// aesStream starts AES in one of the modes that take any number of bytes.
func aesStream(mode string, encrypt bool, key, iv []byte) (cipher.Stream, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	switch {
	case mode == "ctr":
		return cipher.NewCTR(block, iv), nil
	case mode == "ofb":
		return cipher.NewOFB(block, iv), nil //nolint:staticcheck // scripts must read data that others wrote
	case mode == "cfb" && encrypt:
		return cipher.NewCFBEncrypter(block, iv), nil //nolint:staticcheck // as above
	case mode == "cfb":
		return cipher.NewCFBDecrypter(block, iv), nil //nolint:staticcheck // as above
	}
	// GCM is CTR from a first counter that only it knows. Sealing zeros gives that counter, encrypted.
	counter, err := aesSeal(key, iv, make([]byte, aes.BlockSize), nil)
	if err != nil {
		return nil, err
	}
	block.Decrypt(counter, counter)
	return cipher.NewCTR(block, counter[:aes.BlockSize]), nil
}

func aesUpdate(stream cipher.Stream, data []byte) []byte {
	out := make([]byte, len(data))
	stream.XORKeyStream(out, data)
	return out
}

// aesSeal returns the GCM ciphertext followed by its tag.
func aesSeal(key, iv, plain, additional []byte) ([]byte, error) {
	block, keyErr := aes.NewCipher(key)
	if keyErr != nil {
		return nil, keyErr
	}
	gcm, err := cipher.NewGCMWithNonceSize(block, len(iv))
	if err != nil {
		return nil, errors.New("invalid initialization vector")
	}
	return gcm.Seal(nil, iv, plain, additional), nil
}
