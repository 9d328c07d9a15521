// RUN: npuc-opt %s --split-input-file -p insert-qdq | filecheck %s

// CHECK-LABEL: @a_module_is_rounded_at_its_ends(
// CHECK-NEXT: nn.constant <1.0 : tensor<f32>>
// CHECK-NEXT: nn.constant <-128 : tensor<i8>>
// CHECK-NEXT: quant.quantize %x
// CHECK: nn.constant <{{\[\[}}127, 127], [32, -32]] : tensor<2x2xi8>>
// CHECK: nn.gemm
// CHECK-NEXT: nn.relu %sum :
// CHECK: quant.quantize %y{{.*}} -> tensor<1x2xi16>
func.func @a_module_is_rounded_at_its_ends(%x: tensor<1x2xf32> {quant.range = {low = 0.0, high = 255.0, codes = i8}}) -> tensor<1x2xf32> {
  %w = nn.constant <[[1.0, 2.0], [0.25, -0.5]] : tensor<2x2xf32>>
  %b = nn.constant <0.0 : tensor<2xf32>>
  %sum = nn.gemm %x, %w, %b {module.inner = "linear-activation"} : (tensor<1x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  %y = nn.relu %sum {module.result = "linear-activation", quant.range = {low = 0.0, high = 600.0, codes = i16}} : (tensor<1x2xf32>) -> tensor<1x2xf32>
  func.return %y : tensor<1x2xf32>
}

// -----

// CHECK-LABEL: @fitted_weights_are_taken(
// CHECK: nn.constant <{{\[\[}}1, 2], [3, 4]] : tensor<2x2xi8>>
// CHECK: nn.constant <[6, -8] : tensor<2xi32>>
func.func @fitted_weights_are_taken(%x: tensor<1x2xf32> {quant.range = {low = 0.0, high = 255.0, codes = i8}}) -> tensor<1x2xf32> {
  %w = nn.constant <1.0 : tensor<2x2xf32>>
  %b = nn.constant <0.0 : tensor<2xf32>>
  %y = nn.gemm %x, %w, %b {
    quant.weights = {codes = #nn.tensor<[[1, 2], [3, 4]] : tensor<2x2xi8>>, scales = #nn.tensor<0.5 : tensor<2xf32>>},
    quant.bias = #nn.tensor<[3.0, -4.0] : tensor<2xf64>>,
    quant.range = {low = 0.0, high = 255.0, codes = i8}
  } : (tensor<1x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  func.return %y : tensor<1x2xf32>
}

// -----

// CHECK-LABEL: @a_float_op_reads_the_input_unrounded(
// CHECK: nn.tanh %x :
func.func @a_float_op_reads_the_input_unrounded(%x: tensor<1x2xf32> {quant.range = {low = 0.0, high = 255.0, codes = i8}}) -> (tensor<1x2xf32>, tensor<1x2xf32>) {
  %a = nn.relu %x {quant.range = {low = 0.0, high = 255.0, codes = i8}} : (tensor<1x2xf32>) -> tensor<1x2xf32>
  %b = nn.tanh %x {quant.float = "by hand"} : (tensor<1x2xf32>) -> tensor<1x2xf32>
  func.return %a, %b : tensor<1x2xf32>, tensor<1x2xf32>
}
