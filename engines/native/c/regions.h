
#define MODEL_REGION_COUNT $region_count
$tensors
/* The tensors of each region, in the order of its file's own. */
static const struct model_region {
    const struct model_tensor *inputs;
    const struct model_tensor *outputs;
} model_regions[] = {$regions
};

/* The firmware defines this. It runs a region on the NPU, waits for the outputs, and returns 0.
 * Any other result makes model_run stop with an error. The pointers are good only for this call. */
int model_run_region(int region, const void *const inputs[], void *const outputs[]);
