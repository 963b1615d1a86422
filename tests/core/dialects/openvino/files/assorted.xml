<?xml version="1.0"?>
<net name="Model2" version="11">
	<layers>
		<layer id="0" name="x" type="Parameter" version="opset1">
			<data shape="1..8,3" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="x,x\,alias">
					<dim>-1</dim>
					<dim>3</dim>
					<rt_info>
						<attribute name="layout" version="0" layout="[N,C]" />
					</rt_info>
				</port>
			</output>
		</layer>
		<layer id="1" name="c" type="Parameter" version="opset1">
			<data shape="" element_type="boolean" />
			<output>
				<port id="0" precision="BOOL" names="c" />
			</output>
		</layer>
		<layer id="2" name="d" type="Parameter" version="opset1">
			<data shape="..." element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="d" />
			</output>
		</layer>
		<layer id="3" name="Constant_26" type="Const" version="opset1">
			<data element_type="i64" shape="" offset="0" size="8" />
			<output>
				<port id="0" precision="I64" />
			</output>
		</layer>
		<layer id="4" name="Split_27" type="Split" version="opset1">
			<data num_splits="3" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>3</dim>
				</port>
				<port id="1" precision="I64" />
			</input>
			<output>
				<port id="2" precision="FP32">
					<dim>-1</dim>
					<dim>1</dim>
				</port>
				<port id="3" precision="FP32" names="Result_32">
					<dim>-1</dim>
					<dim>1</dim>
				</port>
				<port id="4" precision="FP32">
					<dim>-1</dim>
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="5" name="unnamed" type="ReLU" version="opset1">
			<input>
				<port id="0" precision="FP32" />
			</input>
			<output>
				<port id="1" precision="FP32" names="Result_31" />
			</output>
		</layer>
		<layer id="6" name="Constant_24" type="Const" version="opset1">
			<data element_type="string" shape="2" offset="8" size="19" />
			<output>
				<port id="0" precision="STRING" names="s">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="7" name="If_3" type="If" version="opset8">
			<else_port_map>
				<input external_port_id="1" internal_layer_id="0" />
				<output external_port_id="2" internal_layer_id="3" />
			</else_port_map>
			<then_port_map>
				<input external_port_id="1" internal_layer_id="0" />
				<output external_port_id="2" internal_layer_id="3" />
			</then_port_map>
			<input>
				<port id="0" precision="BOOL" />
				<port id="1" precision="FP32">
					<dim>-1</dim>
					<dim>3</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32">
					<dim>-1</dim>
					<dim>3</dim>
				</port>
			</output>
			<then_body>
				<layers>
					<layer id="0" name="Parameter_4" type="Parameter" version="opset1">
						<data shape="1..8,3" element_type="f32" />
						<output>
							<port id="0" precision="FP32" names="Parameter_4">
								<dim>-1</dim>
								<dim>3</dim>
							</port>
						</output>
					</layer>
					<layer id="1" name="Constant_5" type="Const" version="opset1">
						<data element_type="f32" shape="3" offset="28" size="12" />
						<output>
							<port id="0" precision="FP32">
								<dim>3</dim>
							</port>
						</output>
					</layer>
					<layer id="2" name="Add_6" type="Add" version="opset1">
						<data auto_broadcast="numpy" />
						<input>
							<port id="0" precision="FP32">
								<dim>-1</dim>
								<dim>3</dim>
							</port>
							<port id="1" precision="FP32">
								<dim>3</dim>
							</port>
						</input>
						<output>
							<port id="2" precision="FP32" names="Result_7">
								<dim>-1</dim>
								<dim>3</dim>
							</port>
						</output>
					</layer>
					<layer id="3" name="Result_7" type="Result" version="opset1" output_names="Result_7">
						<input>
							<port id="0" precision="FP32">
								<dim>-1</dim>
								<dim>3</dim>
							</port>
						</input>
					</layer>
				</layers>
				<edges>
					<edge from-layer="0" from-port="0" to-layer="2" to-port="0" />
					<edge from-layer="1" from-port="0" to-layer="2" to-port="1" />
					<edge from-layer="2" from-port="2" to-layer="3" to-port="0" />
				</edges>
				<rt_info />
			</then_body>
			<else_body>
				<layers>
					<layer id="0" name="Parameter_8" type="Parameter" version="opset1">
						<data shape="1..8,3" element_type="f32" />
						<output>
							<port id="0" precision="FP32" names="Parameter_8">
								<dim>-1</dim>
								<dim>3</dim>
							</port>
						</output>
					</layer>
					<layer id="1" name="Constant_9" type="Const" version="opset1">
						<data element_type="f32" shape="3" offset="40" size="12" />
						<output>
							<port id="0" precision="FP32">
								<dim>3</dim>
							</port>
						</output>
					</layer>
					<layer id="2" name="Add_10" type="Add" version="opset1">
						<data auto_broadcast="numpy" />
						<input>
							<port id="0" precision="FP32">
								<dim>-1</dim>
								<dim>3</dim>
							</port>
							<port id="1" precision="FP32">
								<dim>3</dim>
							</port>
						</input>
						<output>
							<port id="2" precision="FP32" names="Result_11">
								<dim>-1</dim>
								<dim>3</dim>
							</port>
						</output>
					</layer>
					<layer id="3" name="Result_11" type="Result" version="opset1" output_names="Result_11">
						<input>
							<port id="0" precision="FP32">
								<dim>-1</dim>
								<dim>3</dim>
							</port>
						</input>
					</layer>
				</layers>
				<edges>
					<edge from-layer="0" from-port="0" to-layer="2" to-port="0" />
					<edge from-layer="1" from-port="0" to-layer="2" to-port="1" />
					<edge from-layer="2" from-port="2" to-layer="3" to-port="0" />
				</edges>
				<rt_info />
			</else_body>
		</layer>
		<layer id="8" name="Constant_12" type="Const" version="opset1">
			<data element_type="i4" shape="3" offset="52" size="2" />
			<output>
				<port id="0" precision="I4">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="9" name="Convert_13" type="Convert" version="opset1">
			<data destination_type="f32" />
			<input>
				<port id="0" precision="I4">
					<dim>3</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="FP32">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="10" name="Add_18" type="Add" version="opset1">
			<data auto_broadcast="numpy" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>3</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>3</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32">
					<dim>-1</dim>
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="11" name="Constant_14" type="Const" version="opset1">
			<data element_type="u1" shape="3" offset="54" size="1" />
			<output>
				<port id="0" precision="BIN">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="12" name="Convert_15" type="Convert" version="opset1">
			<data destination_type="f32" />
			<input>
				<port id="0" precision="BIN">
					<dim>3</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="FP32">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="13" name="Add_19" type="Add" version="opset1">
			<data auto_broadcast="numpy" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>3</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>3</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32">
					<dim>-1</dim>
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="14" name="Constant_16" type="Const" version="opset1">
			<data element_type="u4" shape="3" offset="55" size="2" />
			<output>
				<port id="0" precision="U4">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="15" name="Convert_17" type="Convert" version="opset1">
			<data destination_type="f32" />
			<input>
				<port id="0" precision="U4">
					<dim>3</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="FP32">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="16" name="Add_20" type="Add" version="opset1">
			<data auto_broadcast="numpy" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>3</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>3</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32">
					<dim>-1</dim>
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="17" name="Constant_21" type="Const" version="opset1">
			<data element_type="f32" shape="3" offset="28" size="12" />
			<output>
				<port id="0" precision="FP32">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="18" name="Add_22" type="Add" version="opset1">
			<data auto_broadcast="numpy" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>3</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>3</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="z,z2">
					<dim>-1</dim>
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="19" name="Result_29" type="Result" version="opset1" output_names="z,z2">
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>3</dim>
				</port>
			</input>
		</layer>
		<layer id="20" name="Result_30" type="Result" version="opset1" output_names="s">
			<input>
				<port id="0" precision="STRING">
					<dim>2</dim>
				</port>
			</input>
		</layer>
		<layer id="21" name="Result_31" type="Result" version="opset1" output_names="Result_31">
			<input>
				<port id="0" precision="FP32" />
			</input>
		</layer>
		<layer id="22" name="Result_32" type="Result" version="opset1" output_names="Result_32">
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>1</dim>
				</port>
			</input>
		</layer>
	</layers>
	<edges>
		<edge from-layer="0" from-port="0" to-layer="7" to-port="1" />
		<edge from-layer="0" from-port="0" to-layer="4" to-port="0" />
		<edge from-layer="1" from-port="0" to-layer="7" to-port="0" />
		<edge from-layer="2" from-port="0" to-layer="5" to-port="0" />
		<edge from-layer="3" from-port="0" to-layer="4" to-port="1" />
		<edge from-layer="4" from-port="3" to-layer="22" to-port="0" />
		<edge from-layer="5" from-port="1" to-layer="21" to-port="0" />
		<edge from-layer="6" from-port="0" to-layer="20" to-port="0" />
		<edge from-layer="7" from-port="2" to-layer="10" to-port="0" />
		<edge from-layer="8" from-port="0" to-layer="9" to-port="0" />
		<edge from-layer="9" from-port="1" to-layer="10" to-port="1" />
		<edge from-layer="10" from-port="2" to-layer="13" to-port="0" />
		<edge from-layer="11" from-port="0" to-layer="12" to-port="0" />
		<edge from-layer="12" from-port="1" to-layer="13" to-port="1" />
		<edge from-layer="13" from-port="2" to-layer="16" to-port="0" />
		<edge from-layer="14" from-port="0" to-layer="15" to-port="0" />
		<edge from-layer="15" from-port="1" to-layer="16" to-port="1" />
		<edge from-layer="16" from-port="2" to-layer="18" to-port="0" />
		<edge from-layer="17" from-port="0" to-layer="18" to-port="1" />
		<edge from-layer="18" from-port="2" to-layer="19" to-port="0" />
	</edges>
	<rt_info>
		<info name="OpenVINO Runtime" value="2026.5.1-23908-ab249a03430-releases/2026/5.1" />
	</rt_info>
</net>
