package calling

import (
	"crypto/sha256"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/client/native"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/internal/atomicfile"
)

func siteMediaCommand(g *group) *cli.Command {
	return &cli.Command{
		Name:      "media",
		Usage:     "describe an image, or save it with its hash checked",
		ArgsUsage: "TARGET ID",
		Description: "Content that fails the check is not written.\n\n" +
			"Example: didwba site media shop.example.com media:pack --region 0,0,200,200 -o corner.png",
		Flags: nativeFlags(
			&cli.StringFlag{
				Name:    "output",
				Aliases: []string{"o"},
				Usage:   "write the image to `FILE`, or - for stdout",
			},
			&cli.StringFlag{Name: "region", Usage: "only this `PART`: a name, or x,y,w,h"},
		),
		Action: g.withNativeSite(g.siteMedia),
	}
}

func (g *group) siteMedia(c *cli.Context, site *native.Site) error {
	output := cmdline.FlagText(c, "output")
	region := cmdline.FlagText(c, "region")

	if region != "" && output == "" {
		return cmdline.UsageErrorf(c, "--region needs --output")
	}
	if output == "-" && (c.Bool("json") || terminal.IsTerminal(os.Stdout)) {
		return cmdline.UsageErrorf(c, "an image is not for a terminal or for --json; give --output a file")
	}

	media, err := site.Media(c.Context, secondArgument(c))
	if err != nil {
		return err
	}
	if output == "" {
		return g.JSON(media.Raw)
	}

	image, err := site.Content(c.Context, media, region)
	if err != nil {
		return err
	}
	if output == "-" {
		_, err := g.Stdout.Write(image.Content)
		return err
	}

	return g.saveImage(c, image, output)
}

// savedMedia is the JSON result of saving an image.
type savedMedia struct {
	File      string `json:"file"`
	MediaType string `json:"media_type"`
	Size      int    `json:"byte_size"`
	SHA256    string `json:"sha256"`
}

func (g *group) saveImage(c *cli.Context, image *client.File, path string) error {
	// The write replaces what is at the path, which must not happen to a device.
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		return cmdline.UsageErrorf(c, "--output is %s, which is not a plain file", path)
	}

	if err := atomicfile.Write(path, image.Content, 0o600); err != nil {
		return err
	}

	saved := savedMedia{
		File:      path,
		MediaType: image.MediaType,
		Size:      len(image.Content),
		SHA256:    fmt.Sprintf("%x", sha256.Sum256(image.Content)),
	}

	return g.Result(c, saved, path)
}

func siteDataCommand(g *group) *cli.Command {
	return &cli.Command{
		Name:        "data",
		Usage:       "print the data behind a chart or a scene",
		ArgsUsage:   "TARGET ID",
		Description: "Example: didwba site data shop.example.com media:stock",
		Flags:       nativeFlags(),
		Action:      g.withNativeSite(g.siteData),
	}
}

func (g *group) siteData(c *cli.Context, site *native.Site) error {
	media, err := site.Media(c.Context, secondArgument(c))
	if err != nil {
		return err
	}

	data, err := site.Data(c.Context, media)
	if err != nil {
		return err
	}

	return g.JSON(data)
}
