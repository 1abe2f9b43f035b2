package calling

import (
	"crypto/sha256"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/client/native"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/internal/atomicfile"
)

func siteMediaCommand(u *group) *cli.Command {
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

func (u *group) siteMedia(c *cli.Context, site *native.Site) error {
	path, region := cmdline.FlagText(c, "output"), cmdline.FlagText(c, "region")
	switch {
	case region != "" && path == "":
		return cmdline.UsageErrorf(c, "--region needs --output")
	case path == "-" && (c.Bool("json") || terminal.IsTerminal(os.Stdout)):
		return cmdline.UsageErrorf(c, "an image is not for a terminal or for --json; give --output a file")
	}
	media, err := site.Media(c.Context, operand(c))
	if err != nil {
		return err
	}
	if path == "" {
		return u.JSON(media.Raw)
	}
	file, err := site.Content(c.Context, media, region)
	if err != nil {
		return err
	}
	if path == "-" {
		_, err := u.Stdout.Write(file.Content)
		return err
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() { // a device must not be replaced
		return cmdline.UsageErrorf(c, "--output is %s, which is not a plain file", path)
	}
	if err := atomicfile.Write(path, file.Content, 0o600); err != nil {
		return err
	}
	return u.Result(c, savedMedia{path, file.MediaType, len(file.Content), fmt.Sprintf("%x", sha256.Sum256(file.Content))}, path)
}

func siteDataCommand(u *group) *cli.Command {
	return u.onSite(u.siteData, &cli.Command{
		Name: "data", Usage: "print the data behind a chart or a scene", ArgsUsage: "TARGET ID",
		Description: "Example: didwba site data shop.example.com media:stock",
	})
}

func (u *group) siteData(c *cli.Context, site *native.Site) error {
	media, err := site.Media(c.Context, operand(c))
	if err != nil {
		return err
	}
	data, err := site.Data(c.Context, media)
	if err != nil {
		return err
	}
	return u.JSON(data)
}
