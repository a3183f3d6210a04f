"""TensorFlow's ops. `tf.math`, `tf.nn`, `tf.linalg` and `tf.dtypes` are flattened into `tf` (see names.py)."""

from functools import partial

from mplint.frameworks.op import BFLOAT16, BOTH, FLOAT16, rows

tf = partial(rows, "tf")
made = partial(rows, "tf", result="float32")
tnp = partial(rows, "tf.experimental.numpy")

_CONVERSION = [
    *tf("cast", "*x dtype", "cast"),
    *tf("saturate_cast", "*value dtype", "cast"),
    *tf("image.convert_image_dtype", "*image dtype", "cast"),
    *tf("convert_to_tensor", "*value dtype dtype_hint", "convert"),
    *tf("constant", "*value dtype", "constant"),
    *made("to_float", "*x", "cast"),
]

_FACTORIES = [
    *made("zeros", "shape dtype", "make"),
    *made("ones", "shape dtype", "ones"),
    *made("eye", "num_rows num_columns batch_shape dtype", "mask"),
    *made("one_hot", "indices depth *on_value *off_value axis dtype", "mask"),
    *made("signal.hann_window signal.hamming_window", "window_length periodic dtype", "make"),
    *made(
        "signal.linear_to_mel_weight_matrix",
        "num_mel_bins num_spectrogram_bins sample_rate lower_edge_hertz upper_edge_hertz dtype",
        "other",
    ),
    *made("random.normal random.truncated_normal", "shape *mean *stddev dtype", "random"),
    *made("random.uniform", "shape *minval *maxval dtype", "random"),
    *made("random.gamma", "shape *alpha *beta dtype", "random", refuses=BFLOAT16),
    *made("random.poisson", "shape *lam dtype", "random", refuses=BFLOAT16),
    *made("random.stateless_normal random.stateless_truncated_normal", "shape seed *mean *stddev dtype", "random"),
    *made("random.stateless_uniform", "shape seed *minval *maxval dtype", "random"),
    *tf("sequence_mask", "lengths maxlen dtype", "mask", result="bool"),
    *tf("zeros_like", "*input dtype", "make"),
    *tf("ones_like", "*input dtype", "ones"),
    *tf("fill", "dims *value", "move"),
    *tf("range", "*start *limit *delta dtype", "range", promotes=True),
    *tf("linspace", "*start *stop num", "linspace"),
]

_ARITHMETIC = [
    *tf("add", "*x *y", "add", first_decides=True),
    *tf("subtract", "*x *y", "subtract", first_decides=True),
    *tf("multiply multiply_no_nan", "*x *y", "multiply"),
    *tf("scalar_mul", "*scalar *x", "multiply"),
    *tf("divide truediv realdiv divide_no_nan", "*x *y", "divide"),
    *tf("pow", "*x *y", "power"),
    *tf("floormod mod floordiv", "*x *y", "round"),
    *tf("atan2", "*y *x", "squash"),
    *tf("xlogy xlog1py", "*x *y", "log"),
    *tf("maximum minimum", "*x *y", "clamp", first_decides=True),
    *tf("squared_difference", "*x *y", "square", first_decides=True),
    *tf("less less_equal greater greater_equal equal not_equal", "*x *y", "compare", result="bool", first_decides=True),
    *tf("where", "condition *x *y", "select", first_decides=True),
    *tf("clip_by_value", "*t *clip_value_min *clip_value_max", "clamp"),
    *tf("clip_by_norm", "*t *clip_norm", "other"),
    *tf("add_n", "*inputs", "add"),
    *tf("bias_add", "*value *bias", "add"),
    *tf("batch_normalization", "*x *mean *variance *offset *scale", "other"),
    *tf("fused_batch_norm", "*x !scale !offset !mean !variance", "other", result="unknown"),
    *tf("sigmoid_cross_entropy_with_logits", "*labels *logits", "other"),
    *tf("weighted_cross_entropy_with_logits", "*labels *logits *pos_weight", "other"),
    *tf("softmax_cross_entropy_with_logits sparse_softmax_cross_entropy_with_logits", "labels *logits", "other"),
]

_PRODUCTS = [
    *tf("matmul matvec tensordot", "*a *b", "product"),
    *tf("einsum", "equation *...", "product"),
    *tf("conv1d conv2d conv3d convolution conv1d_transpose conv2d_transpose conv3d_transpose", "*input *filters", "product"),
    *tf("atrous_conv2d", "*value *filters", "product"),
    *tf("depthwise_conv2d", "*input *filter", "product"),
    *tf("separable_conv2d", "*input *depthwise_filter *pointwise_filter", "product"),
]  # fmt: skip

_ELEMENTWISE = [
    *tf("negative", "*x", "negate"),
    *tf("square", "*x", "square"),
    *tf("sqrt", "*x", "root"),
    *tf("rsqrt", "*x", "inverse_root"),
    *tf("reciprocal reciprocal_no_nan", "*x", "reciprocal"),
    *tf("log log1p", "*x", "log"),
    *tf("exp expm1 sinh cosh", "*x", "exp"),
    *tf("floor ceil round", "*x", "round"),
    *tf("sign", "*x", "sign"),
    *tf("sin cos", "*x", "wave"),
    *tf("tanh erf erfc atan asin acos", "*x", "squash"),
    *tf("sigmoid", "*x", "sigmoid"),
    *tf("softmax", "*logits", "softmax"),
    *tf("log_softmax", "*logits", "other"),
    *tf("tan atanh asinh acosh log_sigmoid dropout", "*x", "other"),
    *tf("relu relu6 leaky_relu elu selu gelu silu swish softplus softsign", "*features", "other"),
    *tf("l2_normalize", "*x axis epsilon", "normalize", epsilon=1e-12),
    *tf("is_nan is_inf is_finite", "*x", "compare", result="bool"),
    *tf("logical_not logical_and logical_or reduce_any reduce_all", "", "compare", result="bool"),
    *tf("abs", "*x", "other", result="real"),
    *tf("real imag angle", "*input", "other", result="real"),
    *tf("conj", "*x", "move"),
]

_REDUCTIONS = [
    *tf("reduce_sum", "*input_tensor axis", "sum"),
    *tf("cumsum", "*x axis", "sum"),
    *tf("reduce_mean", "*input_tensor axis", "mean"),
    *tf("reduce_max reduce_min", "*input_tensor axis", "extreme"),
    *tf("reduce_prod", "*input_tensor axis", "count"),
    *tf("reduce_logsumexp", "*input_tensor axis", "other"),
    *tf("cumprod trace", "*x", "other"),
    *tf("reduce_variance reduce_std", "*input_tensor axis", "spread"),
    *tf("norm", "*tensor ord axis", "spread"),
    *tf("l2_loss", "*t", "spread"),
    *tf("moments", "*x axes", "spread", result="several"),
    *tf("segment_sum segment_mean segment_max unsorted_segment_sum unsorted_segment_mean", "*data", "other"),
    *tf("avg_pool avg_pool1d avg_pool2d avg_pool3d max_pool max_pool1d max_pool2d max_pool3d pool", "*input", "other"),
    *tf("argmax argmin", "*input", "compare", result="int"),
    *tf("argsort", "*values", "compare", result="int"),
    *tf("shape rank", "*input", "shape", result="int"),
    *tf("size", "*input", "count", result="int"),
]

_LAYOUT = [
    *tf("identity stop_gradient expand_dims squeeze tile broadcast_to repeat roll band_part diag_part", "*input", "move"),
    *tf("depth_to_space space_to_depth space_to_batch_nd batch_to_space reverse_sequence", "*input", "move"),
    *tf("reshape reverse boolean_mask", "*tensor", "move"),
    *tf("slice strided_slice", "*input_", "move"),
    *tf("ensure_shape", "*x", "move"),
    *tf("transpose matrix_transpose", "*a", "move"),
    *tf("gather gather_nd embedding_lookup", "*params indices", "move"),
    *tf("concat stack sort", "*values", "move"),
    *tf("diag", "*diagonal", "move"),
    *tf("set_diag", "*input *diagonal", "move"),
    *tf("pad", "*tensor paddings mode *constant_values", "select"),
    *tf("scatter_nd", "indices *updates", "move"),
    *tf("tensor_scatter_nd_update", "*tensor indices *updates", "select"),
    *tf("tensor_scatter_nd_add tensor_scatter_nd_sub", "*tensor indices *updates", "add"),
    *tf("split unstack", "*value", "move", result="several"),
    *tf("meshgrid", "*...", "move", result="several"),
    *tf("random.shuffle", "*value", "move"),
    *tf("signal.frame signal.overlap_and_add", "*signal", "move"),
]  # fmt: skip

_IMAGES = [
    *made("image.resize", "*images size method", "other"),
    *made("image.resize_bilinear image.resize_bicubic image.resize_area", "*images", "other"),
    *made("image.resize_with_pad image.per_image_standardization", "*image", "other"),
    *made("image.crop_and_resize", "*image !boxes", "other", refuses=BFLOAT16),
    *made("image.ssim", "*img1 *img2", "other", promotes=True),
    *made("image.psnr", "*a *b", "other", promotes=True),
    *tf("image.resize_with_crop_or_pad image.pad_to_bounding_box image.crop_to_bounding_box", "*image", "move"),
    *tf("image.flip_left_right image.flip_up_down image.rot90 image.central_crop", "*image", "move"),
    *tf("image.extract_patches image.rgb_to_grayscale image.grayscale_to_rgb", "*images", "move"),
    *tf("image.adjust_contrast", "*images", "other", refuses=FLOAT16),
    *tf("image.adjust_hue", "*image", "other", refuses=FLOAT16),
    *tf("image.non_max_suppression", "*boxes *scores", "other", result="int", refuses=BFLOAT16),
    *tf("image.combined_non_max_suppression", "!boxes !scores", "other", result="unknown"),
]

_NO_HALF_KERNEL = [
    *tf("det cholesky expm sqrtm", "*input", "other", refuses=BOTH),
    *tf("logdet", "*matrix", "other", refuses=BOTH),
    *tf("eigvalsh", "*tensor", "other", refuses=BOTH),
    *tf("pinv", "*a", "other", refuses=BOTH),
    *tf("matrix_rank", "*a", "other", result="int", refuses=BOTH),
    *tf("slogdet", "*input", "other", result="several", refuses=BOTH),
    *tf("eigh svd", "*tensor", "other", result="several", refuses=BOTH),
    *tf("solve triangular_solve lstsq", "*matrix *rhs", "other", refuses=BOTH),
    *tf("erfinv ndtri rint", "*x", "other", refuses=BOTH),
    *tf("igamma polygamma", "*a *x", "other", refuses=BOTH),
    *tf("zeta", "*x *q", "other", refuses=BOTH),
    *tf("betainc", "*a *b *x", "other", refuses=BOTH),
    *tf("nextafter", "*x1 *x2", "other", refuses=BOTH),
    *tf("in_top_k", "targets !predictions", "other", result="bool"),
    *tf("histogram_fixed_width", "*values *value_range", "other", result="int", refuses=BOTH),
    *tf("ctc_greedy_decoder", "!inputs", "other", result="unknown"),
    *tf("quantization.fake_quant_with_min_max_args", "*inputs", "other", refuses=BOTH),
    *tf("complex", "*real *imag", "transform", result="complex", refuses=BOTH),
    *tf("signal.rfft signal.rfft2d", "*input_tensor", "transform", result="complex", refuses=BOTH),
    *tf("signal.stft", "*signals", "transform", result="complex", refuses=BOTH),
    *tf("signal.dct signal.idct", "*input", "transform", refuses=BOTH),
    *tf("signal.mfccs_from_log_mel_spectrograms", "*log_mel_spectrograms", "other", refuses=BOTH),
    *tf("signal.fft signal.ifft signal.fft2d signal.ifft2d signal.fft3d signal.ifft3d", "*input", "transform"),
    *tf("signal.irfft signal.irfft2d", "*input_tensor", "transform", result="real"),
    *tf("signal.inverse_stft", "*stfts", "transform", result="real"),
    *tf("inv local_response_normalization", "*input", "other", refuses=BFLOAT16),
    *tf("qr", "*input", "other", result="several", refuses=BFLOAT16),
    *tf("lgamma digamma bessel_i0 bessel_i0e", "*x", "other", refuses=BFLOAT16),
]

_NUMPY_STYLE = [
    *tnp("zeros", "shape dtype", "make", result="unknown"),
    *tnp("ones", "shape dtype", "ones", result="unknown"),
    *tnp("tril triu", "*m", "move"),
    *tnp("reshape transpose swapaxes moveaxis expand_dims", "*a", "move"),
]

ROWS = [
    *_CONVERSION, *_FACTORIES, *_ARITHMETIC, *_PRODUCTS, *_ELEMENTWISE,
    *_REDUCTIONS, *_LAYOUT, *_IMAGES, *_NO_HALF_KERNEL, *_NUMPY_STYLE,
]  # fmt: skip
