package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/smtp"
	"strings"
)

// s3Workload stores objects under keys of some format, reads them back, and every so often lists them.
func s3Workload(objects, listEvery int, keyFormat, listQuery string) workload {
	listen := func(at addresses) (args, env []string) {
		return []string{"-host", at.http, "-backend", "memory", "-initialbucket", "files", "-time", "2020-01-02T03:04:05Z", "-quiet"}, nil
	}
	client := func(at addresses, out io.Writer) error {
		s := newSession(at.http)
		for i := range objects {
			path := "/files/" + fmt.Sprintf(keyFormat, i, scatter(i, objects))
			s.send(http.MethodPut, path, strings.Repeat(path, 1+i%40))
			out.Write(s.send(http.MethodGet, path, ""))
			if i%listEvery == 0 {
				out.Write(s.send(http.MethodGet, "/files?"+listQuery, ""))
			}
		}
		return s.close()
	}
	return workload{listen: listen, client: client}
}

// mailWorkload delivers messages by SMTP, and reads each as the web interface does, which parses and sanitizes it.
func mailWorkload(messages int, message func(i int) string) workload {
	listen := func(at addresses) (args, env []string) {
		return nil, []string{
			"INBUCKET_SMTP_ADDR=" + at.smtp, "INBUCKET_WEB_ADDR=" + at.http, "INBUCKET_POP3_ADDR=127.0.0.1:0", "INBUCKET_LOGLEVEL=error",
		}
	}
	client := func(at addresses, out io.Writer) error {
		conn, err := dial(context.Background(), "tcp", at.smtp)
		if err != nil {
			return err
		}
		defer conn.Close()
		sender, err := smtp.NewClient(conn, "localhost")
		if err != nil {
			return err
		}
		reader := newSession(at.http)
		for i := range messages {
			mailbox := fmt.Sprint("user", i)
			if err := deliver(sender, mailbox+"@example.com", message(i)); err != nil {
				return err
			}
			reply := reader.send(http.MethodGet, "/serve/mailbox/"+mailbox+"/1", "")
			if reader.err != nil {
				break
			}
			var shown struct{ Subject, Text, HTML string } // the rest has the time of day
			if err := json.Unmarshal(reply, &shown); err != nil {
				return err
			}
			fmt.Fprintln(out, shown)
		}
		return reader.close()
	}
	return workload{listen: listen, client: client}
}

func deliver(c *smtp.Client, to, message string) error {
	if err := c.Mail("shop@example.com"); err != nil {
		return err
	}
	if err := c.Rcpt(to); err != nil {
		return err
	}
	body, err := c.Data()
	if err != nil {
		return err
	}
	if _, err := io.WriteString(body, message); err != nil {
		return err
	}
	return body.Close()
}

// receipt is a message in HTML alone.
func receipt(i int) string {
	const format = `From: Shop <shop@example.com>
To: user%[1]d@example.com
Subject: =?utf-8?q?Re=C3=A7u_%[1]d?=
MIME-Version: 1.0
Content-Type: text/html; charset=utf-8
Content-Transfer-Encoding: quoted-printable

<html><body><h1>Order %[1]d</h1><ul>
%[2]s</ul></body></html>
`
	const item = `<li style=3D"color: red; top: 0"><a href=3D"/item/%d">Caf=C3=A9</a> &amp; <b>%d</b></li>` + "\n"
	return fmt.Sprintf(format, i, repeat(10+i%30, item))
}

// newsletter is a message in both plain text and HTML.
func newsletter(i int) string {
	const format = `From: news@example.com
To: "Reader, Dear" <user%[1]d@example.com>, other@example.com
Subject: Issue %[1]d
MIME-Version: 1.0
Content-Type: multipart/alternative; boundary=part

--part
Content-Type: text/plain; charset=iso-8859-1

%[2]s
--part
Content-Type: text/html

<table>%[3]s</table>
--part--
`
	text := repeat(20, "Story %d goes on from page %d, as readers of the last issue will know.\n")
	table := repeat(5+i%40, `<tr><td class="story" style="margin: 1px">Story %d</td><td><img src="%d.png"></td></tr>`+"\n")
	return fmt.Sprintf(format, i, text, table)
}
