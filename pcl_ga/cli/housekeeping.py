"""Commands that inspect files and the installation, and that fetch data."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

import pcl_ga
from pcl_ga.cli import printing
from pcl_ga.cli.options import Computing, Listing, Output, Picture, command
from pcl_ga.store import is_gallery_file


@command
def info(
    path: Annotated[
        Path, Argument(metavar="FILE", help="A cloud, a mesh, a gallery or a data set.")
    ],
    listing: Listing,
    name: Annotated[
        str | None, Option("--object", help="Of a gallery: its used views and missing sides.")
    ] = None,
    picture: Picture = None,
) -> Output:
    """Show what a cloud, a mesh, a gallery or a data set holds."""
    if name is not None:
        document = pcl_ga.model_info(path, name, picture=picture)
        return Output(document, printing.fields(document))
    if picture:
        raise typer.BadParameter("--picture shows one object of a gallery; name it with --object.")
    if is_gallery_file(path):
        return _gallery_info(path, pcl_ga.Gallery.load(path))
    if not path.is_dir():
        document = pcl_ga.info(path, **listing.reading())
        return Output(document, printing.fields(document))
    dataset = listing.load(path, Computing())
    objects = {
        name: {recording: len(frames) for recording, frames in recordings.items()}
        for name, recordings in dataset.frames().items()
    }
    document = {"views": len(dataset), "objects": objects, "categories": dataset.category_of}
    rows = [["object", "category", "views by recording"]]
    for name, views in objects.items():
        counts = ", ".join(f"{recording or '-'}: {count}" for recording, count in views.items())
        rows.append([name, dataset.category_of[name], counts])
    return Output(document, f"\n{printing.table(rows)}")


def _gallery_info(path: Path, gallery: pcl_ga.Gallery) -> Output:
    views = [
        {
            "view": number,
            "object": view.object or None,
            "recording": view.recording,
            "file": view.name,
        }
        for number, view in enumerate(gallery.views)
    ]
    text = f"{printing.records(views, *views[0])}\n\n{printing.gallery(path, gallery)}"
    return Output({"categories": gallery.categories, "views": views}, text)


@command
def download(
    name: Annotated[Literal["washington"], Argument(help="The Washington RGB-D Object Dataset.")],
    category: Annotated[
        list[str] | None, Option(help="Repeatable.", show_default="the thesis's ten")
    ] = None,
    out: Annotated[Path, Option(help="The folder to fill.")] = Path("rgbd-dataset"),
    url: Annotated[str | None, Option(help="A mirror of the archives.")] = None,
) -> Output:
    """Download a public data set. Run it again to resume."""
    from pcl_ga.datasets.washington import BASE_URL, LICENCE, THESIS_CATEGORIES

    typer.echo(LICENCE, err=True)
    folders = pcl_ga.download_washington(
        out, category or THESIS_CATEGORIES, base_url=url or BASE_URL
    )
    document = {"out": str(out), "objects": [folder.name for folder in folders]}
    return Output(document, f"{out} holds these objects: {', '.join(document['objects'])}")


@command
def cache(
    action: Annotated[Literal["show", "prune", "clear"], Argument()] = "show",
    keep: Annotated[float, Option(help="With prune: the gigabytes to keep, the last used.")] = 1.0,
    folder: Annotated[Path | None, Option("--cache", help="The cache's folder.")] = None,
) -> Output:
    """Inspect, prune or clear the cache of signatures, scores and models."""
    document = pcl_ga.cache(folder or True, prune_to={"prune": keep, "clear": 0}.get(action))
    rows = [
        [kind, f"{used['tables']} tables", f"{used['bytes'] / 1e6:.1f} MB"]
        for kind, used in document.items()
        if isinstance(used, dict)
    ]
    freed = "" if action == "show" else f"\nFreed {document['freed_bytes'] / 1e6:.1f} MB."
    return Output(document, f"{document['folder']}\n{printing.table(rows)}{freed}")


@command
def doctor() -> Output:
    """Show versions, threads and the vector path."""
    document = pcl_ga.doctor()
    return Output(document, printing.fields(document))
