package main

import (
	"crypto/sha256"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/client/native"
	"github.com/didwba/didwba/internal/atomicfile"
)

func siteMediaCommand(u *ui) *cli.Command {
	return u.onSite(u.siteMedia, &cli.Command{
		Name: "media", Usage: "describe an image, or save it with its hash checked", ArgsUsage: "TARGET ID",
		Description: "Content that fails the check is not written.\n\n" +
			"Example: didwba site media shop.example.com media:pack --region 0,0,200,200 -o corner.png",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write the image to `FILE`, or - for stdout"},
			&cli.StringFlag{Name: "region", Usage: "only this `PART`: a name, or x,y,w,h"},
		},
	})
}

type savedMedia struct {
	File      string `json:"file"`
	MediaType string `json:"media_type"`
	Size      int    `json:"byte_size"`
	SHA256    string `json:"sha256"`
}

func (u *ui) siteMedia(c *cli.Context, site *native.Site) error {
	path, region := flagText(c, "output"), flagText(c, "region")
	switch {
	case region != "" && path == "":
		return usagef(c, "--region needs --output")
	case path == "-" && (c.Bool("json") || isTerminal(os.Stdout)):
		return usagef(c, "an image is not for a terminal or for --json; give --output a file")
	}
	media, err := site.Media(c.Context, operand(c))
	if err != nil {
		return err
	}
	if path == "" {
		return u.json(media.Raw)
	}
	file, err := site.Content(c.Context, media, region)
	if err != nil {
		return err
	}
	if path == "-" {
		_, err := u.stdout.Write(file.Content)
		return err
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() { // a device must not be replaced
		return usagef(c, "--output is %s, which is not a plain file", path)
	}
	if err := atomicfile.Write(path, file.Content, 0o600); err != nil {
		return err
	}
	return u.result(c, savedMedia{path, file.MediaType, len(file.Content), fmt.Sprintf("%x", sha256.Sum256(file.Content))}, path)
}

func siteDataCommand(u *ui) *cli.Command {
	return u.onSite(u.siteData, &cli.Command{
		Name: "data", Usage: "print the data behind a chart or a scene", ArgsUsage: "TARGET ID",
		Description: "Example: didwba site data shop.example.com media:stock",
	})
}

func (u *ui) siteData(c *cli.Context, site *native.Site) error {
	media, err := site.Media(c.Context, operand(c))
	if err != nil {
		return err
	}
	data, err := site.Data(c.Context, media)
	if err != nil {
		return err
	}
	return u.json(data)
}
