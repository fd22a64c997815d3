package source

import (
	"context"
	"os"
	"path/filepath"

	"github.com/drover-cli/drover/internal/model/target"
	"github.com/drover-cli/drover/internal/sys/git"
)

func (p policy) freezeDocuments(ctx context.Context, t target.Target, into *tree) (err error) {
	address := ""
	if filepath.IsAbs(t.Locator) {
		err = p.copyDocuments(ctx, t.Locator, into)
	} else {
		address = t.Locator
		err = p.retry(ctx, func() error { return p.download(ctx, t, into) })
	}
	if err != nil {
		return err
	}
	into.Revision = into.digest()
	for _, e := range into.entries {
		if e.mode != git.ModeSymlink {
			into.Documents = append(into.Documents, Document{Path: e.path, URL: address, Size: e.size, SHA256: e.content})
		}
	}
	if len(into.Documents) == 0 {
		return unavailable("%s holds no document that can be read: check the path", t.Locator)
	}
	return nil
}

func (p policy) copyDocuments(ctx context.Context, from string, into *tree) error {
	info, err := os.Stat(from)
	if err != nil {
		return unreadable(err)
	}
	w := sourceWalker(from, into)
	var bytes int64
	w.admit = func(size int64) error {
		bytes += size
		if bytes > p.documentBytes {
			return p.tooLarge()
		}
		if len(into.entries) >= p.documentFiles {
			return unavailable("more than %d documents, the limit for one target: "+
				"split the folder, or analyse it as a local path", p.documentFiles)
		}
		return nil
	}
	if info.IsDir() {
		return unreadable(w.walk(ctx, "", nil))
	}
	if !info.Mode().IsRegular() {
		return nil
	}
	return w.copyFile(ctx, filepath.Base(from), from)
}

func (p policy) tooLarge() *Unavailable {
	return unavailable("the documents are larger than %d MiB, the limit for one target", p.documentBytes>>20)
}
