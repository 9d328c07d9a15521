// RUN: npuc-opt %s --split-input-file --verify-diagnostics --parsing-diagnostics | filecheck %s

// CHECK: quant.rescale %sum, %multiplier to = i8 zero_point = -3 :
func.func @rescale(%sum: tensor<2x3xi32>, %multiplier: tensor<3xf32>) -> tensor<2x3xi8> {
  %y = quant.rescale %sum, %multiplier to = i8 zero_point = -3 : (tensor<2x3xi32>, tensor<3xf32>) -> tensor<2x3xi8>
  func.return %y : tensor<2x3xi8>
}

// -----

// CHECK: a table has 256 entries
func.func @short_table(%x: tensor<3xi8>) -> tensor<3xi8> {
  %y = quant.table %x entries = #nn.tensor<[1, 2] : tensor<2xi8>> : (tensor<3xi8>) -> tensor<3xi8>
  func.return %y : tensor<3xi8>
}

// -----

// CHECK: a table is indexed by 8 bits, or by int16
func.func @wide_index(%x: tensor<3xi32>) -> tensor<3xi8> {
  %y = quant.table %x entries = #nn.tensor<[1, 2] : tensor<2xi8>> : (tensor<3xi32>) -> tensor<3xi8>
  func.return %y : tensor<3xi8>
}

// -----

// CHECK: expected 513 int16 entries
func.func @short_wide_table(%x: tensor<3xi16>) -> tensor<3xi8> {
  %y = quant.table %x entries = #nn.tensor<[1, 2] : tensor<2xi8>> : (tensor<3xi16>) -> tensor<3xi8>
  func.return %y : tensor<3xi8>
}
