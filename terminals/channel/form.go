package channel

import (
	"bytes"
	"mime/multipart"
	"net/http"
)

// PostFile returns a POST request with a multipart form: the fields, and the file under the name fileField.
func PostFile(address string, fields map[string]string, fileField string, file File) Request {
	var data bytes.Buffer // which takes every write
	form := multipart.NewWriter(&data)
	for name, value := range fields {
		_ = form.WriteField(name, value)
	}
	part, _ := form.CreateFormFile(fileField, file.Name)
	_, _ = part.Write(file.Data)
	_ = form.Close()
	request := Post(address, data.Bytes())
	request.Header, request.Timeout = http.Header{"Content-Type": {form.FormDataContentType()}}, MediaTimeout
	return request
}
