"""A pretrained image network, DINOv2-small, as a descriptor beside `default`.

Usage: python image_network.py [DATASET]. Without one, the objects are simulated.
It needs PyTorch and downloads the model: pip install torch transformers
"""

import sys

import torch
from transformers import AutoModel

import pcl_ga

IMAGENET_MEAN, IMAGENET_DEVIATION = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])


def dinov2(size=224):
    """A function from a cloud to the network's summary of its picture."""
    torch.set_num_threads(1)  # pcl_ga gives each core a view of its own
    network = AutoModel.from_pretrained("facebook/dinov2-small").eval()

    @torch.inference_mode()
    def dinov2_small(cloud):
        picture = torch.from_numpy(pcl_ga.draw_view(cloud, size)) / 255
        pixels = ((picture - IMAGENET_MEAN) / IMAGENET_DEVIATION).permute(2, 0, 1)
        return network(pixels[None]).pooler_output.numpy()

    return dinov2_small


if __name__ == "__main__":
    data = pcl_ga.load_dataset(sys.argv[1]) if sys.argv[1:] else pcl_ga.simulate_dataset(9, 4)
    for result in pcl_ga.compare(data, ["default", dinov2()], out="runs/network"):
        print(f"{result}; {1000 * result.seconds_per_cloud:.1f} ms a view")
